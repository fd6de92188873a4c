#include "proxy/io/socket.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <cerrno>

namespace agentpen::proxy {

void Socket::set_deadline(Time deadline) {
  loop_.set_deadline(reading_, deadline);
  loop_.set_deadline(writing_, deadline);
}

Pending Socket::prepare(Operation& operation, Operation::Kind kind, short events, const void* data,
                        std::size_t size) {
  operation.kind = kind;
  operation.fd = fd_.get();
  operation.events = events;
  operation.data = const_cast<void*>(data);
  operation.size = static_cast<std::uint32_t>(size);
  return Pending{&loop_, &operation};
}

Pending Socket::readable() { return prepare(reading_, Operation::Kind::poll, POLLIN); }
Pending Socket::writable() { return prepare(writing_, Operation::Kind::poll, POLLOUT); }
Pending Socket::hung_up() { return prepare(reading_, Operation::Kind::poll, POLLRDHUP); }
Pending Socket::try_accept() { return prepare(reading_, Operation::Kind::accept); }

Pending Socket::try_receive(const Buffer& buffer) {
  return prepare(reading_, Operation::Kind::receive, 0, buffer.data(), Buffer::kSize);
}

Pending Socket::try_send(std::string_view bytes) {
  return prepare(writing_, Operation::Kind::send, 0, bytes.data(), bytes.size());
}

Task<int> Socket::connect(const sockaddr* address, socklen_t size) {
  int result = co_await prepare(writing_, Operation::Kind::connect, 0, address, size);
  if (result != -EINPROGRESS && result != -EALREADY && result != -EAGAIN) co_return result;
  result = co_await writable();
  if (result < 0) co_return result;
  int error = 0;
  socklen_t error_size = sizeof error;
  if (getsockopt(fd(), SOL_SOCKET, SO_ERROR, &error, &error_size) < 0) error = errno;
  co_return -error;
}

Task<int> Socket::receive(std::string& bytes) {
  int result = -EAGAIN;
  while (result == -EAGAIN) {
    result = co_await readable();
    if (result < 0) break;
    const Buffer buffer(loop_);
    result = co_await try_receive(buffer);
    if (result > 0) bytes.append(buffer.data(), result);
  }
  co_return result;
}

Task<int> Socket::send(std::string_view bytes) {
  int result = 0;
  while (!bytes.empty()) {
    result = co_await try_send(bytes);
    if (result > 0) bytes.remove_prefix(result);
    if (result == -EAGAIN) result = co_await writable();
    if (result < 0) co_return result;
  }
  co_return 0;
}

Task<int> Socket::flush() {
  int unsent = 0;
  if (ioctl(fd(), SIOCOUTQNSD, &unsent) < 0 || unsent == 0) co_return 0;
  // With this mark, writable means that nothing is unsent.
  set_option(fd(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1);
  const int result = co_await writable();
  set_option(fd(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, 0);
  co_return result < 0 ? result : 0;
}

Task<> Socket::send_last(std::string message, Clock::duration time) {
  set_timeout(time);
  int result = co_await send(message);
  if (result < 0) co_return;
  shutdown(fd(), SHUT_WR);
  do {
    message.clear();
    result = co_await receive(message);
  } while (result > 0);
}

void set_option(int fd, int level, int name, int value) {
  setsockopt(fd, level, name, &value, sizeof value);
}

void reset_on_close(int fd) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

Fd make_doorbell() { return Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)); }

void ring_doorbell(int fd) { eventfd_write(fd, 1); }

}  // namespace agentpen::proxy
