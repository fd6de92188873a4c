#include "proxy/relay.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "proxy/bounds.h"

namespace agentpen::proxy {
namespace {

// After this much at once, more is likely to follow.
constexpr int kBulkSize = 16 * 1024;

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
  std::string_view bytes = first;
  int result = -EACCES;
  if (screen(way, bytes, first)) result = co_await way.to.send(bytes);
  if (result == 0) {
    way.carried += first.size();
    std::string().swap(first);
    result = co_await pump(way);
  }
  if (result != -EPIPE && result != -ECANCELED) {
    if (result < 0) way.to.set_timeout(kDrainTime);
    if (result != -ETIMEDOUT && result != -EACCES) co_await way.to.flush();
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

// Gives 0 at the end of the stream, -EPIPE if the receiver has failed, -EACCES if the bytes may not
// pass, and otherwise an error of the sender's or the loop's.
Task<int> Relay::pump(const Way& way) {
  int moved = 0;
  for (;;) {
    const int ready = co_await way.from.readable();
    if (ready < 0) co_return ready;
    const bool bulk = moved >= kBulkSize && !(screen_ && &way.from == &client_);
    moved = 0;
    if (bulk) moved = co_await splice_some(way);
    if (moved == 0) moved = co_await copy_some(way);
    if (moved <= 0 && moved != -EAGAIN) co_return moved;
  }
}

Task<int> Relay::copy_some(const Way& way) {
  const Buffer buffer(context_.loop);
  const int size = co_await way.from.try_receive(buffer);
  if (size <= 0) co_return size;
  std::string_view bytes(buffer.data(), size);
  std::string screened;
  if (!pay(way, size) || !screen(way, bytes, screened)) co_return -EACCES;
  const int result = co_await way.to.send(bytes);
  if (result < 0) co_return result == -ECONNRESET ? -EPIPE : result;
  way.carried += bytes.size();
  co_return size;
}

// Moves bytes without copying them. The ring's own splice runs on a kernel thread, and is slower.
// Gives 0 to leave it to copy_some(): with no pipe free, at the end, or at TCP's urgent data.
Task<int> Relay::splice_some(const Way& way) {
  std::optional<Pipe> pipe = context_.pipes.borrow();
  if (!pipe) co_return 0;
  const int size = splice_now(way.from.fd(), pipe->write.get(), PipePool::kPipeSize);
  int held = std::max(size, 0);
  int result = size == -EAGAIN ? 0 : size;
  if (held > 0 && !pay(way, held)) result = -EACCES;
  while (held > 0 && result >= 0) {
    result = splice_now(pipe->read.get(), way.to.fd(), held);
    if (result > 0) {
      held -= result;
      way.carried += result;
    }
    if (result == -EAGAIN) result = co_await way.to.writable();
    if (result == -ECONNRESET) result = -EPIPE;
  }
  context_.pipes.give_back(std::move(*pipe), held == 0);
  co_return result <= 0 ? result : size;
}

// Leaves in `bytes` what may go on now.
bool Relay::screen(const Way& way, std::string_view& bytes, std::string& storage) {
  if (!screen_) return true;
  if (&way.from == &origin_) {
    screen_->from_origin(bytes);
    return true;
  }
  std::optional<std::string> passed = screen_->from_client(bytes);
  if (!passed) {
    event_.verdict = Verdict::no_name;
    event_.detail = "a request on the connection was malformed, or for another host";
    return false;
  }
  storage = std::move(*passed);
  bytes = storage;
  return true;
}

bool Relay::pay(const Way& way, std::size_t bytes) {
  if (way.budget == nullptr || way.budget->pay(bytes)) return true;
  event_.verdict = Verdict::over_budget;
  event_.detail = Budget::kSpent;
  return false;
}

}  // namespace agentpen::proxy
