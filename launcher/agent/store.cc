#include "launcher/agent/store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "launcher/base/error.h"
#include "launcher/base/path.h"
#include "launcher/base/text.h"

namespace agentpen::agent {

Shelf Shelf::files(const std::string& store) { return Shelf(Dir::create(store + "/files")); }
Shelf Shelf::base(const std::string& store) { return Shelf(Dir::create(store + "/base")); }

bool Shelf::has(std::string_view name) const {
  return static_cast<bool>(root_.try_open(name, O_PATH | O_NOFOLLOW));
}

std::optional<std::string> Shelf::read(std::string_view name, std::size_t limit) const {
  try {
    return root_.read(name, limit);
  } catch (const Error& error) {
    // EAGAIN: the pen holds a lease on the file.
    if (error.code() != EFBIG && error.code() != EACCES && error.code() != EAGAIN) throw;
    return std::nullopt;
  }
}

void Shelf::write(std::string_view name, std::string_view content, mode_t mode,
                  Dir::Sync sync) const {
  const Dir parent = make_directory(path_parent(name));
  if (parent.find_subdir(path_name(name))) parent.remove(path_name(name));
  parent.write_atomic(path_name(name), content, mode, sync);
}

void Shelf::remove(std::string_view name) const {
  if (has(name)) make_directory(path_parent(name)).remove(path_name(name));
}

Dir Shelf::make_directory(std::string_view name) const {
  Dir current = root_.subdir("");
  for (const std::string& part : split(name, '/')) {
    const auto status = current.stat(part);
    const bool directory = status && S_ISDIR(status->st_mode);
    if (status && !directory) current.remove(part);
    current = current.make_subdirs(part);
    if (directory && (status->st_mode & S_IRWXU) != S_IRWXU) {
      check(change_mode(current.fd(), S_IRWXU), "open up", current.path());
    }
  }
  return current;
}

}  // namespace agentpen::agent
