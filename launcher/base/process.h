// Child processes, held by pidfd.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "launcher/base/fd.h"
#include "launcher/base/text.h"

namespace agentpen {

// Destroying a Child that was not waited for kills and reaps it.
class Child {
 public:
  Child() = default;
  Child(pid_t pid, Fd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}
  Child(Child&&) noexcept = default;
  Child& operator=(Child&& other) noexcept;
  ~Child();

  explicit operator bool() const { return static_cast<bool>(pidfd_); }
  pid_t pid() const { return pid_; }
  // Readable once the process has ended.
  int pidfd() const { return pidfd_.get(); }
  void signal(int number) const;
  // Reaps the process. Gives its exit status, or 128+N if signal N killed it.
  int wait();
  // Lets the process go on by itself.
  void detach() { pidfd_.reset(); }

 private:
  void end() noexcept;

  pid_t pid_ = 0;
  Fd pidfd_;
};

enum class Lifetime : bool { with_parent, independent };

// Runs `body` in a copy of this process, which exits with its result and never returns. With
// Lifetime::with_parent it is killed when the calling thread ends.
Child fork_child(const std::function<int()>& body, Lifetime lifetime = Lifetime::with_parent);

struct Command {
  Strings argv;           // argv[0] is the program's path: there is no search
  Strings environment{};  // NAME=VALUE; nothing is inherited
  int directory = -1;     // the working directory; -1 for "/"
  int input = -1;         // the three streams; -1 for /dev/null
  int output = -1;
  int errors = -1;
  bool own_session = false;  // out of reach of the terminal's signals
  int user_namespace = -1;   // one to start in, with every capability there
  // The program is killed once this process has closed either end. That lasts where the
  // parent-death signal does not: AppArmor and SELinux clear it for a program with a profile.
  const Pipe* lifeline = nullptr;
};

// Starts a program with default signal handling and no other descriptor. It dies with the calling
// thread. Throws if it cannot be executed.
Child spawn(const Command& command);

struct Captured {
  int status = 0;
  std::string output;
  std::string errors;
};

// Runs a program to its end with `input` as its standard input. Throws if it prints more than
// `limit` bytes, or is still running after `timeout_ms`.
Captured capture(Command command, std::string_view input = {},
                 std::size_t limit = std::size_t{256} << 20U, int timeout_ms = 60'000);

// Unblocks every signal and gives it its default action.
void reset_signals();

// The null-terminated array that execve takes. It points into `strings`.
std::vector<char*> c_strings(const Strings& strings);

}  // namespace agentpen
