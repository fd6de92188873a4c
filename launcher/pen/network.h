// A pen's network takes about as long to build as its files do, so a child of the supervisor builds
// it meanwhile. Of the pen's namespaces that child shares only the user's, so the pen never sees
// it.
#pragma once

#include <vector>

#include "launcher/base/process.h"
#include "launcher/pen/channel.h"
#include "launcher/policy/facts.h"
#include "netns/netns.h"

namespace agentpen::pen {

struct Network {
  Fd user_namespace;  // with its ids mapped
  Fd network_namespace;
  std::vector<Fd> sockets;  // what netns::configure gave
};

class NetworkBuilder {
 public:
  // Starts at once, in the user namespace of `init`. This process must have no threads.
  NetworkBuilder(const Child& init, const netns::Spec& spec, const User& user);
  Network result() const;

 private:
  std::pair<Channel, Channel> ends_ = Channel::make_pair();
  Child child_;
};

}  // namespace agentpen::pen
