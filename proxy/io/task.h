// A coroutine that starts when it is awaited, or earlier through start().
//
// Nothing destroys a running Task. To end one early, cancel what it waits for, and then await it.
// g++ 12.2 can miscompile a co_await in the condition of an `if` or a loop, so results are named.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace agentpen::proxy {

template <typename T>
struct TaskResult {
  void return_value(T result) { value = std::move(result); }
  T take() { return std::move(value); }
  T value{};
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void take() {}
};

template <typename T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle self) noexcept { return self.promise().caller; }
  };

  struct promise_type : TaskResult<T> {
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    // Only a lack of memory throws here. The pen does not outlive the supervisor.
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    bool started = false;
  };

  struct Awaiter {
    bool await_ready() const { return handle.done(); }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
      handle.promise().caller = caller;
      if (std::exchange(handle.promise().started, true)) return std::noop_coroutine();
      return handle;
    }
    T await_resume() { return handle.promise().take(); }

    Handle handle;
  };

  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // Runs it beside the caller, who must await it later.
  void start() {
    handle_.promise().started = true;
    handle_.resume();
  }
  bool done() const { return handle_.done(); }
  Awaiter operator co_await() const { return Awaiter{handle_}; }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace agentpen::proxy
