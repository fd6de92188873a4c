// Runs coroutines on one thread: their operations, their deadlines, and the buffers they borrow.
#pragma once

#include <deque>
#include <set>
#include <utility>

#include "proxy/io/backend.h"
#include "proxy/io/task.h"

namespace agentpen::proxy {

class Loop {
 public:
  explicit Loop(std::unique_ptr<Backend> backend);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  std::string_view backend() const { return backend_->name(); }
  // As of the last wait.
  Time now() const { return now_; }

  // Starts a task that nobody awaits.
  void spawn(Task<> task);
  std::size_t tasks() const { return tasks_; }
  // Whether the next turn has something to do without waiting.
  bool has_ready_tasks() const { return !done_.empty() || !waits_.empty(); }
  // Waits until there is something to do, or `limit` has come, and does it.
  void turn(Time limit = kNever);
  // Fails every operation, present and future, with -ECANCELED, and turns until no task is left.
  void close();

  // The waiter is resumed from a later turn(), never from these calls. Past its deadline an
  // operation fails with -ETIMEDOUT.
  void start(Operation& operation);
  void set_deadline(Operation& operation, Time deadline);
  void cancel(Operation& operation, int reason);

 private:
  friend class Buffer;

  void take_completions();

  std::unique_ptr<Backend> backend_;
  Time now_ = Clock::now();
  bool closed_ = false;
  std::size_t tasks_ = 0;
  std::vector<Operation*> pending_;
  std::set<std::pair<Time, Operation*>> deadlines_;
  Completions done_;
  std::deque<Operation*> transfers_;  // completed, and yet to be resumed
  std::deque<Operation*> waits_;
  std::vector<std::unique_ptr<char[]>> spare_buffers_;
};

// An operation to await. It gives the result.
struct [[nodiscard]] Pending {
  bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> waiter) const {
    operation->waiter = waiter;
    loop->start(*operation);
  }
  int await_resume() const { return operation->result; }

  Loop* loop;
  Operation* operation;
};

// Lets one coroutine sleep until a time, or until another wakes it.
class Alarm {
 public:
  explicit Alarm(Loop& loop) : loop_(loop) {}

  // Gives -EINTR if woken, -ETIMEDOUT, or -ECANCELED if the loop is closing.
  Pending sleep_until(Time deadline) {
    operation_.deadline = deadline;
    return Pending{&loop_, &operation_};
  }
  // Does nothing unless it is being slept on.
  void wake();

 private:
  Loop& loop_;
  Operation operation_;
};

// Borrowed for the moment that bytes pass through.
class Buffer {
 public:
  static constexpr int kSize = 32 * 1024;

  explicit Buffer(Loop& loop);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  char* data() const { return bytes_.get(); }

 private:
  Loop& loop_;
  std::unique_ptr<char[]> bytes_;
};

}  // namespace agentpen::proxy
