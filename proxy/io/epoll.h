// The back end for hosts without io_uring: epoll for the waits, and plain calls for the rest.
#pragma once

#include "launcher/base/fd.h"
#include "proxy/io/backend.h"

namespace agentpen::proxy {

class EpollBackend final : public Backend {
 public:
  EpollBackend();

  std::string_view name() const override { return "epoll"; }
  void start(Operation& operation, Completions& done) override;
  void cancel(Operation& operation, Completions& done) override;
  void wait(Timeout timeout, Completions& done) override;

  // Readable when wait() has something to report.
  int fd() const { return epoll_.get(); }
  bool holds(const Operation& operation) const;

 private:
  struct Polls {
    Operation* reader = nullptr;
    Operation* writer = nullptr;
  };

  void arm(int fd, Completions& done);

  Fd epoll_;
  std::vector<Polls> polls_;  // by descriptor
};

}  // namespace agentpen::proxy
