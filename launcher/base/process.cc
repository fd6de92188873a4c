#include "launcher/base/process.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

#include "launcher/base/error.h"

namespace agentpen {
namespace {

void attach_streams(const Command& command) {
  // Copies first, since a source may itself be one of the three.
  std::vector<Fd> copies;
  const Fd null = open_path("/dev/null", O_RDWR);
  for (const int source : {command.input, command.output, command.errors}) {
    copies.push_back(
        check_fd(fcntl(source < 0 ? null.get() : source, F_DUPFD_CLOEXEC, 3), "copy a stream"));
  }
  int stream = 0;
  for (const Fd& copy : copies) check(dup2(copy.get(), stream++), "attach a stream");
}

// Only ambient capabilities last through the execve of a user who is not root.
void join_with_capabilities(int user_namespace) {
  check(setns(user_namespace, CLONE_NEWUSER), "join a user namespace");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check(syscall(SYS_capget, &header, sets.data()), "read the capabilities");
  for (__user_cap_data_struct& set : sets) set.inheritable = set.permitted;
  check(syscall(SYS_capset, &header, sets.data()), "hand on the capabilities");
  unsigned long capability = 0;
  while (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0UL, 0UL) == 0) ++capability;
  // EINVAL marks the end of the kernel's list.
  if (errno != EINVAL) throw_errno("hand on the capabilities");
}

// The end that is closed first makes the other one signal its owner.
void die_with(const Pipe& lifeline) {
  for (const int end : {lifeline.read.get(), lifeline.write.get()}) {
    check(fcntl(end, F_SETOWN, getpid()), "tie a program's life to agentpen's");
    check(fcntl(end, F_SETSIG, SIGKILL), "tie a program's life to agentpen's");
    check(fcntl(end, F_SETFL, O_ASYNC), "tie a program's life to agentpen's");
  }
}

[[noreturn]] void execute(const Command& command, int keep) {
  if (command.lifeline != nullptr) die_with(*command.lifeline);
  reset_signals();
  if (command.own_session) check(setsid(), "start a session");
  check(command.directory < 0 ? chdir("/") : fchdir(command.directory), "change directory");
  if (command.user_namespace >= 0) join_with_capabilities(command.user_namespace);
  attach_streams(command);
  close_all_except({keep});
  execve(command.argv[0].c_str(), c_strings(command.argv).data(),
         c_strings(command.environment).data());
  throw_errno("run", command.argv[0]);
}

}  // namespace

Child& Child::operator=(Child&& other) noexcept {
  end();
  pid_ = other.pid_;
  pidfd_ = std::move(other.pidfd_);
  return *this;
}

Child::~Child() { end(); }

void Child::end() noexcept {
  if (!pidfd_) return;
  signal(SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  pidfd_.reset();
}

void Child::signal(int number) const {
  syscall(SYS_pidfd_send_signal, pidfd(), number, nullptr, 0);
}

int Child::wait() {
  int status = 0;
  check(TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)), "wait for a process");
  pidfd_.reset();
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Child fork_child(const std::function<int()>& body, Lifetime lifetime) {
  const pid_t parent = getpid();
  const pid_t pid = check(fork(), "start a process");
  if (pid == 0) {
    // The signal is not sent for a parent that died before it was asked for.
    if (lifetime == Lifetime::with_parent &&
        (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) {
      _exit(kExitFailure);
    }
    try {
      _exit(body());
    } catch (const std::exception& error) {
      say(describe(error));
      _exit(kExitFailure);
    }
  }
  Fd pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!pidfd) {
    const int code = errno;
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
    errno = code;
    throw_errno("open a pidfd");
  }
  return {pid, std::move(pidfd)};
}

Child spawn(const Command& command) {
  // A successful exec closes the pipe unwritten.
  Pipe failure = make_pipe();
  Child child = fork_child([&]() -> int {
    try {
      execute(command, failure.write.get());
    } catch (const Error& error) {
      try_write_all(failure.write.get(), error.what());
      return kExitFailure;
    }
  });
  failure.write.reset();
  const std::string cause = read_all(failure.read.get(), 65536, command.argv[0]);
  if (!cause.empty()) throw Error(cause);
  return child;
}

Captured capture(Command command, std::string_view input, std::size_t limit, int timeout_ms) {
  const Fd source = check_fd(memfd_create("input", MFD_CLOEXEC), "make a memory file");
  write_all(source.get(), input, "a memory file");
  check(lseek(source.get(), 0, SEEK_SET), "rewind a memory file");
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  if (command.input < 0) command.input = source.get();
  command.output = output.write.get();
  command.errors = errors.write.get();
  Child child = spawn(command);
  output.write.reset();
  errors.write.reset();

  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  Captured result;
  std::array<pollfd, 3> open{
      {{output.read.get(), POLLIN, 0}, {errors.read.get(), POLLIN, 0}, {child.pidfd(), POLLIN, 0}}};
  std::array<char, 65536> block;
  while (std::ranges::any_of(open, [](const pollfd& entry) { return entry.fd >= 0; })) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) throw Error(strf("{} did not finish in time", command.argv[0]), {}, ETIMEDOUT);
    check(TEMP_FAILURE_RETRY(poll(open.data(), open.size(), static_cast<int>(left))), "wait for",
          command.argv[0]);
    if (open[2].revents != 0) open[2].fd = -1;
    for (std::size_t i = 0; i < 2; ++i) {
      if (open[i].revents == 0) continue;
      const ssize_t got = check(TEMP_FAILURE_RETRY(read(open[i].fd, block.data(), block.size())),
                                "read from", command.argv[0]);
      if (got == 0) open[i].fd = -1;
      (i == 0 ? result.output : result.errors).append(block.data(), static_cast<std::size_t>(got));
    }
    if (result.output.size() + result.errors.size() > limit) {
      throw Error(strf("{} printed more than {} bytes", command.argv[0], limit), {}, EFBIG);
    }
  }
  result.status = child.wait();
  return result;
}

void reset_signals() {
  // Some numbers cannot be changed, which is as good.
  for (int number = 1; number < NSIG; ++number) static_cast<void>(std::signal(number, SIG_DFL));
  sigset_t none;
  sigemptyset(&none);
  check(sigprocmask(SIG_SETMASK, &none, nullptr), "unblock signals");
}

std::vector<char*> c_strings(const Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace agentpen
