#include "proxy/relay.h"

#include <fcntl.h>

#include <cerrno>

#include "proxy/bounds.h"

namespace agentpen::proxy {
namespace {

int splice_now(int from, int to, int size) {
  const ssize_t moved = splice(from, nullptr, to, nullptr, size, SPLICE_F_NONBLOCK | SPLICE_F_MOVE);
  return moved < 0 ? -errno : static_cast<int>(moved);
}

}  // namespace

Relay::Relay(Context& context, Socket& client, Fd origin, Event& event, Budget* budget)
    : context_(context),
      client_(client),
      origin_(context.loop, std::move(origin)),
      event_(event),
      budget_(budget) {}

void Relay::start(std::string first) {
  downstream_ = carry(Way{origin_, client_, event_.received, nullptr}, std::move(first));
  downstream_.start();
}

Task<> Relay::finish(std::string first) {
  const Task<> upstream = carry(Way{client_, origin_, event_.sent, budget_}, std::move(first));
  {
    const Counted uploading(context_.uploads);
    co_await upstream;
  }
  co_await downstream_;
}

void Relay::abort() {
  broken_ = true;
  reset_on_close(client_.fd());
  reset_on_close(origin_.fd());
  client_.cancel();
  origin_.cancel();
}

Task<> Relay::carry(Way way, std::string first) {
  int result = co_await way.to.send(first);
  if (result == 0) {
    way.carried += first.size();
    std::string().swap(first);
    result = co_await copy(way);
  }
  if (result != -EPIPE && result != -ECANCELED) {
    if (result < 0) way.to.set_timeout(kDrainTime);
    if (result != -ETIMEDOUT && result != -EDQUOT) co_await way.to.flush();
  }
  if (result == 0 && !broken_) {
    shutdown(way.to.fd(), SHUT_WR);
  } else if (result == -EPIPE && !broken_) {
    // What the dead side said before it died is still to be read, and may say why. The kernel
    // reports a reset only once, so the other way will take it for a proper end.
    broken_ = true;
    reset_on_close(way.from.fd());
    way.from.set_timeout(kDrainTime);
    way.to.set_timeout(kDrainTime);
  } else if (result != -ECANCELED) {
    abort();
  }
}

// Gives 0 at the end of the stream, -EPIPE if the receiver has failed, and otherwise an error of
// the sender's or the loop's.
Task<int> Relay::copy(const Way& way) {
  for (;;) {
    int size = co_await way.from.readable();
    if (size < 0) co_return size;
    int result = 0;
    {
      const Buffer buffer(context_.loop);
      size = co_await way.from.try_receive(buffer);
      if (size == -EAGAIN) continue;
      if (size <= 0) co_return size;
      if (!pay(way, size)) co_return -EDQUOT;
      std::string_view bytes(buffer.data(), size);
      result = co_await way.to.try_send(bytes);
      if (result > 0) bytes.remove_prefix(result);
      if (!bytes.empty() && (result >= 0 || result == -EAGAIN))
        result = co_await way.to.send(bytes);
    }
    if (result < 0) co_return result == -ECONNRESET ? -EPIPE : result;
    way.carried += size;
    if (size == Buffer::kSize) result = co_await splice_burst(way);
    if (result < 0) co_return result;
  }
}

// While there is a backlog, moves it without copying. The ring's own splice runs on a kernel thread
// and is slower. This leaves the end of the stream, and TCP's urgent data, to copy().
Task<int> Relay::splice_burst(const Way& way) {
  std::optional<Pipe> pipe = context_.pipes.borrow();
  if (!pipe) co_return 0;
  Alarm others(context_.loop);
  int held = 0;
  int result = 0;
  while (result >= 0) {
    result = splice_now(way.from.fd(), pipe->write.get(), PipePool::kPipeSize);
    if (result <= 0) break;
    held = result;
    if (!pay(way, held)) result = -EDQUOT;
    while (held > 0 && result >= 0) {
      result = splice_now(pipe->read.get(), way.to.fd(), held);
      if (result > 0) {
        held -= result;
        way.carried += result;
      }
      if (result == -EAGAIN) result = co_await way.to.writable();
      if (result == -ECONNRESET) result = -EPIPE;
    }
    const int turn = co_await others.sleep_until(context_.loop.now());
    if (turn == -ECANCELED || broken_) break;
  }
  context_.pipes.give_back(std::move(*pipe), held == 0);
  co_return result == -EAGAIN || result > 0 ? 0 : result;
}

bool Relay::pay(const Way& way, std::size_t bytes) {
  if (way.budget == nullptr || way.budget->pay(bytes)) return true;
  event_.verdict = Verdict::over_budget;
  event_.detail = Budget::kSpent;
  return false;
}

}  // namespace agentpen::proxy
