// The pasta child. It dies with the supervisor's main thread.
#pragma once

#include <string>

#include "launcher/base/process.h"
#include "launcher/network/plan.h"

namespace agentpen::network {

// Everything that pasta would forward by default is switched off.
Strings pasta_arguments(const PastaPlan& plan, pid_t target, bool as_root);

class Pasta {
 public:
  // Attaches to the namespaces of `target`, which must live until pasta is ready or has ended.
  Pasta(const PastaPlan& plan, pid_t target);

  // Readable once `await_ready` would not wait.
  int ready_fd() const { return output_.get(); }
  // False if pasta ended instead, or took longer than `timeout_ms`.
  bool await_ready(int timeout_ms);
  bool was_ready() const { return ready_; }

  // Readable once pasta has ended.
  int pidfd() const { return child_.pidfd(); }
  // Ends pasta if need be, and says how it ended and what it last printed.
  std::string post_mortem();
  // Starts its end, which the destructor waits for.
  void kill() const;

 private:
  Fd output_;
  Fd errors_;
  Child child_;
  bool ready_ = false;
};

}  // namespace agentpen::network
