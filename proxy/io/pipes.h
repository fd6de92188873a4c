// Pipes for splice(2). The kernel counts a user's pipe pages together, and past a budget it shrinks
// every new pipe of that user's, so there are few, and each is lent only for a burst.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <vector>

#include "launcher/base/fd.h"

namespace agentpen::proxy {

class PipePool {
 public:
  static constexpr int kPipeSize = 256 * 1024;

  // Gives nothing if all are lent, or no more can be made.
  std::optional<Pipe> borrow() {
    if (spare_.empty()) {
      std::array<int, 2> ends{};
      if (lent_ == kMaxLent || pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) < 0) return std::nullopt;
      spare_.push_back({Fd(ends[0]), Fd(ends[1])});
      fcntl(ends[0], F_SETPIPE_SZ, kPipeSize);
    }
    ++lent_;
    Pipe pipe = std::move(spare_.back());
    spare_.pop_back();
    return pipe;
  }

  // A pipe with bytes left in it must never serve another connection.
  void give_back(Pipe pipe, bool empty) {
    --lent_;
    if (empty && spare_.size() < kMaxSpare) spare_.push_back(std::move(pipe));
  }

 private:
  static constexpr std::size_t kMaxLent = 8;
  static constexpr std::size_t kMaxSpare = 4;

  std::vector<Pipe> spare_;
  std::size_t lent_ = 0;
};

}  // namespace agentpen::proxy
