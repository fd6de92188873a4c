// Sees pasta through a run, and says what its failure means for the pen.
#pragma once

#include <optional>

#include "launcher/network/pasta.h"

namespace agentpen::network {

// Where the pen needs pasta, a failure to start is thrown. The plan must outlive it.
class PastaWatch {
 public:
  // Starts pasta. Its descriptors are added to the epoll instance.
  PastaWatch(const PastaPlan& plan, int user_namespace, int network_namespace, int epoll,
             Verbosity verbosity);

  void await_start(int timeout_ms);
  // Never waits. Gives how pasta ended, if it just has.
  std::optional<std::string> attend();
  // Starts its end, which the destructor waits for.
  void kill() const;

  // What the pen lost when pasta ended; "" until then.
  const std::string& loss() const { return loss_; }
  // What the user is to be told after the run.
  const Strings& messages() const { return messages_; }

 private:
  bool is_starting() const { return pasta_ && !pasta_->was_ready(); }
  void did_not_start(const std::string& how);
  std::string reap();

  const PastaPlan& plan_;
  int epoll_;
  Verbosity verbosity_;
  std::optional<Pasta> pasta_;
  std::string loss_;
  Strings messages_;
};

}  // namespace agentpen::network
