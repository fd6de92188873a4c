#include "proxy/io/epoll.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "launcher/base/error.h"

namespace agentpen::proxy {
namespace {

long call_now(const Operation& op) {
  switch (op.kind) {
    case Operation::Kind::accept:
      return accept4(op.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    case Operation::Kind::connect:
      return connect(op.fd, static_cast<const sockaddr*>(op.data), op.size);
    case Operation::Kind::receive:
      return recv(op.fd, op.data, op.size, MSG_DONTWAIT);
    case Operation::Kind::send:
      return send(op.fd, op.data, op.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    case Operation::Kind::pause:
    case Operation::Kind::poll:
      break;
  }
  return 0;
}

void end_poll(Operation*& poll, int result, Completions& done) {
  if (poll == nullptr) return;
  poll->result = result;
  done.push_back(std::exchange(poll, nullptr));
}

}  // namespace

EpollBackend::EpollBackend() : epoll_(check_fd(epoll_create1(EPOLL_CLOEXEC), "create an epoll")) {}

void EpollBackend::start(Operation& operation, Completions& done) {
  if (operation.kind != Operation::Kind::poll) {
    const long result = call_now(operation);
    operation.result = result < 0 ? -errno : static_cast<int>(result);
    done.push_back(&operation);
    return;
  }
  polls_.resize(std::max<std::size_t>(polls_.size(), operation.fd + 1));
  Polls& polls = polls_[operation.fd];
  (operation.events == EPOLLOUT ? polls.writer : polls.reader) = &operation;
  arm(operation.fd, done);
}

bool EpollBackend::holds(const Operation& operation) const {
  const auto fd = static_cast<std::size_t>(operation.fd);
  return fd < polls_.size() && (polls_[fd].reader == &operation || polls_[fd].writer == &operation);
}

void EpollBackend::cancel(Operation& operation, Completions& done) {
  if (!holds(operation)) return;
  Polls& polls = polls_[operation.fd];
  end_poll(polls.reader == &operation ? polls.reader : polls.writer, -ECANCELED, done);
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, operation.fd, nullptr);
  arm(operation.fd, done);
}

// One-shot, so a descriptor that nobody waits for reports nothing, not even a hang-up.
void EpollBackend::arm(int fd, Completions& done) {
  Polls& polls = polls_[fd];
  if (polls.reader == nullptr && polls.writer == nullptr) return;
  epoll_event event{.events = EPOLLONESHOT, .data = {.fd = fd}};
  if (polls.reader != nullptr) event.events |= polls.reader->events;
  if (polls.writer != nullptr) event.events |= EPOLLOUT;
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, fd, &event) == 0) return;
  if (errno == ENOENT && epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0) return;
  const int failure = -errno;
  end_poll(polls.reader, failure, done);
  end_poll(polls.writer, failure, done);
}

void EpollBackend::wait(Timeout timeout, Completions& done) {
  long milliseconds = -1;
  if (timeout) milliseconds = std::chrono::ceil<std::chrono::milliseconds>(*timeout).count();
  std::array<epoll_event, 128> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(),
                               static_cast<int>(std::min<long>(milliseconds, INT_MAX)));
  if (count < 0 && errno != EINTR) throw_errno("wait on the gate's epoll");
  for (int i = 0; i < count; ++i) {
    const int fd = events[i].data.fd;
    const auto happened = static_cast<int>(events[i].events);
    for (Operation** poll : {&polls_[fd].reader, &polls_[fd].writer}) {
      if (*poll != nullptr && (happened & ((*poll)->events | EPOLLERR | EPOLLHUP)) != 0) {
        end_poll(*poll, happened, done);
      }
    }
    arm(fd, done);
  }
}

std::unique_ptr<Backend> make_epoll_backend() { return std::make_unique<EpollBackend>(); }

}  // namespace agentpen::proxy
