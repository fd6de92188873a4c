#include "proxy/io/loop.h"

#include <algorithm>
#include <cerrno>

namespace agentpen::proxy {
namespace {

// A task that wakes may borrow a buffer for two turns. Waking a limited number in each turn keeps
// the buffers few, however many connections become ready at once.
constexpr std::size_t kWakesPerTurn = 64;
constexpr std::size_t kMaxSpareBuffers = 2 * kWakesPerTurn;

struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

Detached run_detached(Task<> task, std::size_t* running) {
  ++*running;
  co_await task;
  --*running;
}

void resume_first(std::deque<Operation*>& queue, std::size_t count) {
  for (; count > 0; --count) {
    const Operation* operation = queue.front();
    queue.pop_front();
    operation->waiter.resume();
  }
}

}  // namespace

Loop::Loop(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

void Loop::spawn(Task<> task) { run_detached(std::move(task), &tasks_); }

void Loop::start(Operation& operation) {
  operation.cancel_reason = 0;
  if (closed_ || operation.deadline <= now_) {
    operation.result = closed_ ? -ECANCELED : -ETIMEDOUT;
    waits_.push_back(&operation);
    return;
  }
  operation.pending = true;
  operation.slot = static_cast<std::uint32_t>(pending_.size());
  pending_.push_back(&operation);
  if (operation.deadline != kNever) deadlines_.emplace(operation.deadline, &operation);
  if (operation.kind != Operation::Kind::pause) backend_->start(operation, done_);
}

void Loop::set_deadline(Operation& operation, Time deadline) {
  if (operation.pending) {
    deadlines_.erase({operation.deadline, &operation});
    if (deadline != kNever) deadlines_.emplace(deadline, &operation);
  }
  operation.deadline = deadline;
}

void Loop::cancel(Operation& operation, int reason) {
  if (!operation.pending || operation.cancel_reason != 0 || is_transfer(operation)) return;
  operation.cancel_reason = reason;
  if (operation.kind == Operation::Kind::pause) {
    operation.result = -ECANCELED;
    done_.push_back(&operation);
  } else {
    backend_->cancel(operation, done_);
  }
}

void Loop::take_completions() {
  for (Operation* operation : done_) {
    operation->pending = false;
    pending_.back()->slot = operation->slot;
    pending_[operation->slot] = pending_.back();
    pending_.pop_back();
    if (operation->deadline != kNever) deadlines_.erase({operation->deadline, operation});
    // A kernel worker that is cancelled reports EINTR.
    if (operation->cancel_reason != 0 &&
        (operation->result == -ECANCELED || operation->result == -EINTR)) {
      operation->result = -operation->cancel_reason;
    }
    (is_transfer(*operation) ? transfers_ : waits_).push_back(operation);
  }
  done_.clear();
}

void Loop::turn(Time limit) {
  if (!deadlines_.empty()) limit = std::min(limit, deadlines_.begin()->first);
  Timeout timeout;
  if (has_ready_tasks() || limit <= now_) {
    timeout = Clock::duration::zero();
  } else if (limit != kNever) {
    timeout = std::max(limit - Clock::now(), Clock::duration::zero());
  }
  backend_->wait(timeout, done_);
  now_ = Clock::now();
  take_completions();
  while (!deadlines_.empty() && deadlines_.begin()->first <= now_) {
    cancel(*deadlines_.extract(deadlines_.begin()).value().second, ETIMEDOUT);
  }
  resume_first(transfers_, transfers_.size());
  resume_first(waits_, std::min(waits_.size(), kWakesPerTurn));
}

void Loop::close() {
  closed_ = true;
  for (Operation* operation : pending_) cancel(*operation, ECANCELED);
  while (tasks_ > 0) turn();
}

void Alarm::wake() { loop_.cancel(operation_, EINTR); }

Buffer::Buffer(Loop& loop) : loop_(loop) {
  if (loop.spare_buffers_.empty()) {
    bytes_.reset(new char[kSize]);  // not cleared, so only the pages in use take memory
  } else {
    bytes_ = std::move(loop.spare_buffers_.back());
    loop.spare_buffers_.pop_back();
  }
}

Buffer::~Buffer() {
  if (loop_.spare_buffers_.size() < kMaxSpareBuffers)
    loop_.spare_buffers_.push_back(std::move(bytes_));
}

}  // namespace agentpen::proxy
