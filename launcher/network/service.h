// A pen's network, as the supervisor runs it: the gate, pasta, the log and the control channel.
#pragma once

#include <memory>
#include <vector>

#include "launcher/network/plan.h"

namespace agentpen::network {

// Call the methods in this order, on the main thread. The plan and the policy must outlive it.
class Service {
 public:
  // Before the clone, since the pen's mounts pin the log. Throws if a published port is in use.
  Service(const NetworkPlan& plan, const Policy& policy);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  // Before the command starts, while the supervisor has one thread and is not yet confined.
  // `sockets` are what netns::configure gave. The namespace descriptors are not kept.
  void attach(std::vector<Fd> sockets, int user_namespace, int network_namespace);
  // Once the supervisor is confined.
  void start();

  // Readable whenever `attend` has something to do. `attend` never blocks; it throws if the gate
  // has failed.
  int fd() const;
  void attend();

  // Once nothing in the pen runs, even if the launch failed. Stops everything and completes the
  // log. Gives the messages for the user, already chosen for --quiet and --verbose.
  Strings finish(int exit_status, const Strings& held_paths);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace agentpen::network
