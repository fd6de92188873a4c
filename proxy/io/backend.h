// What the loop needs from the kernel. io_uring provides it, and epoll where io_uring is off.
#pragma once

#include <chrono>
#include <coroutine>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace agentpen::proxy {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Timeout = std::optional<std::chrono::nanoseconds>;  // unset: for ever
inline constexpr Time kNever = Time::max();

// Descriptors are non-blocking. A receive or a send never waits, so an idle connection lends the
// kernel no buffer. An accept or a connect may wait, or give -EAGAIN or -EINPROGRESS.
struct Operation {
  // A pause involves no descriptor, and never reaches a back end.
  enum class Kind : std::uint8_t { pause, poll, accept, connect, receive, send };

  Kind kind = Kind::pause;
  bool pending = false;
  short events = 0;  // of a poll: POLLIN, POLLRDHUP or POLLOUT
  int fd = -1;
  void* data = nullptr;  // the bytes, or the address to connect to
  std::uint32_t size = 0;
  int result = 0;          // as the system call's, with -errno for a failure
  int cancel_reason = 0;   // an errno, once it has been cancelled
  std::uint32_t slot = 0;  // its place in the loop's list
  Time deadline = kNever;
  std::coroutine_handle<> waiter;
};

inline bool is_transfer(const Operation& operation) {
  return operation.kind == Operation::Kind::receive || operation.kind == Operation::Kind::send;
}

using Completions = std::vector<Operation*>;

// Each operation that is started is added to `done` exactly once, by any of these calls. They must
// all come from one thread.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string_view name() const = 0;
  virtual void start(Operation& operation, Completions& done) = 0;
  // Makes it complete soon, with -ECANCELED unless it was faster.
  virtual void cancel(Operation& operation, Completions& done) = 0;
  virtual void wait(Timeout timeout, Completions& done) = 0;
};

// Null where the kernel has no usable io_uring, or forbids it.
std::unique_ptr<Backend> make_uring_backend();
std::unique_ptr<Backend> make_epoll_backend();

}  // namespace agentpen::proxy
