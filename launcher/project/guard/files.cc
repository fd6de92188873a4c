#include "launcher/project/guard/files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "launcher/base/error.h"
#include "launcher/base/path.h"
#include "launcher/base/text.h"

namespace agentpen::guard {
namespace {

// Running short of something must not pass for a file's absence, which would leave it unguarded.
void rule_out_shortage(const std::string& path) {
  if (is_shortage(errno)) throw_errno("examine", path);
}

Fd open_node(const std::string& path) {
  open_how how{};
  how.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
  how.resolve = RESOLVE_NO_SYMLINKS;
  Fd node(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  if (!node) rule_out_shortage(path);
  return node;
}

}  // namespace

Dir parent_of(std::string_view path) { return Dir::open_exact(std::string(path_parent(path))); }

std::optional<struct stat> status_of(const std::string& path) {
  const Fd node = open_node(path);
  struct stat status{};
  if (node && fstat(node.get(), &status) == 0) return status;
  rule_out_shortage(path);
  return std::nullopt;
}

bool has_type(const std::string& path, FileType type) {
  const auto status = status_of(path);
  return status && file_type(status->st_mode) == type;
}

std::string identity_of(const std::string& path) {
  const Fd node = open_node(path);
  struct statx status{};
  if (!node || statx(node.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) != 0) {
    rule_out_shortage(path);
    return {};
  }
  // Inode numbers are reused at once, and device numbers change with a reboot.
  if ((status.stx_mask & STATX_BTIME) == 0) status.stx_btime = {};
  return strf("{} {}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

std::string version_of(const std::string& path) {
  const auto status = status_of(path);
  if (!status) return {};
  return strf("{} {}.{} {}", status->st_ino, status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
              status->st_size);
}

std::optional<std::string> read_small(const std::string& path, std::size_t limit) {
  try {
    if (!has_type(path, FileType::regular)) return std::nullopt;
    return parent_of(path).read(path_name(path), limit);
  } catch (const Error& error) {
    if (is_shortage(error.code())) throw;
    return std::nullopt;
  }
}

void replace_file(const std::string& path, std::string_view content) {
  const auto status = status_of(path);
  const mode_t mode = status && S_ISREG(status->st_mode) ? (status->st_mode & 0666U) | 0600U : 0644;
  open_up(std::string(path_parent(path)));
  parent_of(path).write_atomic(path_name(path), content, mode, Dir::Sync::yes);
}

bool open_up(const std::string& directory) {
  const Fd node = open_node(directory);
  struct stat status{};
  if (!node || fstat(node.get(), &status) != 0 || !S_ISDIR(status.st_mode)) return false;
  if ((status.st_mode & S_IRWXU) == S_IRWXU) return false;
  return change_mode(node.get(), (status.st_mode & 07777U) | S_IRWXU) == 0;
}

}  // namespace agentpen::guard
