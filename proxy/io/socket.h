// A non-blocking descriptor on the loop. One coroutine may read it while another writes it.
// Every result is a count, or -errno.
#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>

#include "launcher/base/fd.h"
#include "proxy/io/loop.h"

namespace agentpen::proxy {

class Socket {
 public:
  Socket(Loop& loop, Fd fd) : loop_(loop), fd_(std::move(fd)) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  int fd() const { return fd_.get(); }
  Fd release() { return std::move(fd_); }

  // From then on every operation fails with -ETIMEDOUT, including those that are waiting.
  void set_deadline(Time deadline);
  void set_timeout(Clock::duration time) { set_deadline(loop_.now() + time); }
  void cancel() { set_deadline(Time::min()); }
  // The same, for the reading side alone.
  void set_read_deadline(Time deadline) { loop_.set_deadline(reading_, deadline); }

  Pending readable();
  Pending writable();
  // Ends when the peer has closed or half-closed, whatever there is to read.
  Pending hung_up();
  // These three may give -EAGAIN.
  Pending try_accept();
  Pending try_receive(const Buffer& buffer);
  Pending try_send(std::string_view bytes);

  Task<int> connect(const sockaddr* address, socklen_t size);
  // Waits for bytes, and appends them. Gives 0 at the end of the stream.
  Task<int> receive(std::string& bytes);
  // Gives 0 once all is sent.
  Task<int> send(std::string_view bytes);
  // Waits until the kernel has put everything on the wire, which closing might otherwise discard.
  Task<int> flush();
  // Sends a last message, and discards what arrives until the peer closes or `time` is over.
  // Closing with unread bytes would send a reset, and the peer might never see the message.
  Task<> send_last(std::string message, Clock::duration time);

 private:
  Pending prepare(Operation& operation, Operation::Kind kind, short events = 0,
                  const void* data = nullptr, std::size_t size = 0);

  Loop& loop_;
  Fd fd_;
  Operation reading_;
  Operation writing_;
};

// For the integer options whose failure changes nothing that matters.
void set_option(int fd, int level, int name, int value);

// Makes closing it send a reset.
void reset_on_close(int fd);

// An eventfd, by which another thread wakes a coroutine that waits for it to be readable.
Fd make_doorbell();
void ring_doorbell(int fd);

}  // namespace agentpen::proxy
