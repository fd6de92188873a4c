// The one exception type for set-up failures. Each process catches it once.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace agentpen {

// Exit statuses that are agentpen's own rather than the command's.
inline constexpr int kExitTimeout = 124;
inline constexpr int kExitFailure = 125;
inline constexpr int kExitNotExecutable = 126;
inline constexpr int kExitNotFound = 127;

class Error : public std::runtime_error {
 public:
  // `cause` says what failed and why, `remedy` what the user can do, `code` is an errno or 0.
  explicit Error(const std::string& cause, std::string remedy = {}, int code = 0,
                 int exit_status = kExitFailure);

  const std::string& remedy() const { return remedy_; }
  int code() const { return code_; }
  int exit_status() const { return exit_status_; }

 private:
  std::string remedy_;
  int code_;
  int exit_status_;
};

std::string errno_text(int code);
// Whether the code says that memory or descriptors ran out, and so nothing about a file.
bool is_shortage(int code);

// Throws "cannot OPERATION PATH: strerror(errno)". The path is escaped.
[[noreturn]] void throw_errno(std::string_view operation, std::string_view path = {},
                              std::string_view remedy = {});

// Passes a system call's result through, or throws if it is negative.
template <typename T>
T check(T result, std::string_view operation, std::string_view path = {}) {
  if (result < 0) throw_errno(operation, path);
  return result;
}

// Writes "agentpen: MESSAGE" to stderr. Later lines are indented and control bytes are escaped, so
// no message can pose as another or drive the terminal.
void say(std::string_view message);

// An exception's cause, and on a second line its remedy if it has one.
std::string describe(const std::exception& error);
int exit_status_of(const std::exception& error);

}  // namespace agentpen
