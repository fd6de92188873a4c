#include "launcher/base/error.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "launcher/base/fd.h"
#include "launcher/base/text.h"

namespace agentpen {

Error::Error(const std::string& cause, std::string remedy, int code, int exit_status)
    : std::runtime_error(cause),
      remedy_(std::move(remedy)),
      code_(code),
      exit_status_(exit_status) {}

bool is_shortage(int code) { return code == ENOMEM || code == EMFILE || code == ENFILE; }

std::string errno_text(int code) { return std::generic_category().message(code); }

void throw_errno(std::string_view operation, std::string_view path, std::string_view remedy) {
  const int code = errno;
  throw Error(
      strf("cannot {}{}{}: {}", operation, path.empty() ? "" : " ", escape(path), errno_text(code)),
      std::string(remedy), code);
}

void say(std::string_view message) {
  std::string text;
  for (const std::string& line : split(message, '\n')) {
    text += text.empty() ? "agentpen: " : "  ";
    text += escape(line) + '\n';
  }
  try_write_all(STDERR_FILENO, text);
}

std::string describe(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours == nullptr || ours->remedy().empty()) return error.what();
  return strf("{}\n{}", error.what(), ours->remedy());
}

int exit_status_of(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr ? ours->exit_status() : kExitFailure;
}

}  // namespace agentpen
