#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <thread>

#include "launcher/base/error.h"
#include "tests/world/launch.h"

namespace agentpen::test {

// A command's three pipes. A thread keeps them moving while the test does something else.
class Process::Streams {
 public:
  Streams(Fd input, Fd out, Fd err) : ends_{std::move(input), std::move(out), std::move(err)} {
    for (const Fd& end : ends_) check(fcntl(end.get(), F_SETFL, O_NONBLOCK), "set up a pipe");
    thread_ = std::thread([this] { pump(); });
  }

  ~Streams() {
    change([this] { stopping_ = true; });
    thread_.join();
  }

  void send(std::string_view bytes) {
    change([&] { data_[0] += bytes; });
  }

  void end_input() {
    change([this] { input_ended_ = true; });
  }

  std::string received(int stream) {
    const std::lock_guard lock(mutex_);
    receive(stream);
    return data_[stream];
  }

 private:
  void change(const std::function<void()>& edit) {
    const std::lock_guard lock(mutex_);
    edit();
    eventfd_write(wake_.get(), 1);
  }

  // One read empties a pipe of the usual size.
  void receive(int stream) {
    if (at_end_[stream]) return;
    std::array<char, 65536> block;
    const ssize_t got = ::read(ends_[stream].get(), block.data(), block.size());
    if (got > 0) data_[stream].append(block.data(), got);
    at_end_[stream] = got == 0;
  }

  void transmit() {
    const std::string_view rest = std::string_view(data_[0]).substr(sent_);
    const ssize_t put = ::write(ends_[0].get(), rest.data(), rest.size());
    if (put >= 0 || errno != EAGAIN) sent_ += put < 0 ? rest.size() : put;
    if (input_ended_ && sent_ == data_[0].size()) ends_[0].reset();
  }

  void pump() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      transmit();
      receive(1);
      receive(2);
      std::array<pollfd, 4> waiting{{{sent_ < data_[0].size() ? ends_[0].get() : -1, POLLOUT, 0},
                                     {at_end_[1] ? -1 : ends_[1].get(), POLLIN, 0},
                                     {at_end_[2] ? -1 : ends_[2].get(), POLLIN, 0},
                                     {wake_.get(), POLLIN, 0}}};
      lock.unlock();
      poll(waiting.data(), waiting.size(), -1);
      eventfd_t ignored = 0;
      eventfd_read(wake_.get(), &ignored);
      lock.lock();
    }
  }

  std::array<Fd, 3> ends_;
  std::array<std::string, 3> data_;
  std::array<bool, 3> at_end_{};
  std::size_t sent_ = 0;
  bool input_ended_ = false;
  bool stopping_ = false;
  Fd wake_ = check_fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd");
  std::mutex mutex_;
  std::thread thread_;
};

Process::Process(const Strings& argv, const How& how)
    : name_(join(argv, " ")), timeout_seconds_(how.timeout_seconds) {
  Pipe input = make_pipe();
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  child_ = launch(argv, how, {input.read.get(), out.write.get(), err.write.get()});
  streams_ =
      std::make_unique<Streams>(std::move(input.write), std::move(out.read), std::move(err.read));
  send(how.input);
}

Process::Process(Process&&) noexcept = default;
Process::~Process() { kill_group(child_); }

bool Process::running() const { return child_ && !wait_readable(child_.pidfd(), 0); }
void Process::send(std::string_view bytes) const { streams_->send(bytes); }
std::string Process::out() const { return streams_->received(1); }
std::string Process::err() const { return streams_->received(2); }

void Process::give_up(std::string_view why) const {
  throw Error(strf("{}: {}\nstdout: {}\nstderr: {}", why, name_, out(), err()));
}

void Process::wait_for(std::string_view text) const {
  const auto printed = [&] {
    return out().find(text) != std::string::npos || err().find(text) != std::string::npos;
  };
  if (!wait_until([&] { return printed() || !running(); }) || !printed()) {
    give_up(strf("\"{}\" never came", text));
  }
}

Result Process::wait() {
  streams_->end_input();
  if (!wait_readable(child_.pidfd(), timeout_seconds_ * 1000)) give_up("timed out");
  return {child_.wait(), out(), err()};
}

}  // namespace agentpen::test
