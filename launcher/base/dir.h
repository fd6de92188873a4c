// The only way to touch a tree that a pen can write. Every name is relative to the directory, and
// is resolved by openat2 without following any symlink or leaving the tree.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/fd.h"

namespace agentpen {

enum class FileType : std::uint8_t { regular, directory, symlink, socket, device, fifo };

FileType file_type(mode_t mode);

struct DirEntry {
  std::string name;
  FileType type;
};

class Dir {
 public:
  enum class Sync : std::uint8_t { no, yes };

  // `path` is only used in messages.
  Dir(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}
  // Opens a trusted path, following symlinks.
  static Dir open(const std::string& path);
  // Opens an absolute path that was resolved earlier, refusing any symlink in it.
  static Dir open_exact(const std::string& path);
  // Opens a trusted path, first making what is missing of it with mode 0700.
  static Dir create(const std::string& path);

  // An O_PATH descriptor, unless the constructor was given another kind.
  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }

  // The empty name is the directory itself. On failure the result is invalid and errno is set.
  Fd try_open(std::string_view name, int flags, mode_t mode = 0) const;
  Fd open_file(std::string_view name, int flags, mode_t mode = 0) const;

  // These give nothing where the name is absent, of another type, or behind a symlink. Any other
  // failure, such as EACCES, throws.
  std::optional<Dir> find_subdir(std::string_view name) const;
  std::optional<struct stat> stat(std::string_view name) const;
  std::optional<std::string> read_link(std::string_view name) const;
  // Never blocks on a FIFO. A file larger than `limit` is an Error with code EFBIG.
  std::optional<std::string> read(std::string_view name, std::size_t limit) const;

  Dir subdir(std::string_view name) const;
  Dir make_subdirs(std::string_view name, mode_t mode = 0700) const;
  // Everything but "." and "..", in the file system's order.
  std::vector<DirEntry> list() const;

  // Replaces the file by rename. With Sync::yes, file and directory reach the disk first.
  void write_atomic(std::string_view name, std::string_view content, mode_t mode, Sync sync) const;
  void symlink(const std::string& target, std::string_view name) const;
  // `flags` are renameat2's.
  void rename(std::string_view name, const Dir& to, std::string_view new_name,
              unsigned flags = 0) const;
  // Removes a file or a whole tree of any depth and mode. An absent name is no error.
  void remove(std::string_view name) const;
  void sync() const;

  // An exclusive lock that lasts as long as the descriptor. `lock` waits for it, and the result of
  // `try_lock` is invalid if someone else has it.
  Fd lock() const;
  Fd try_lock() const;

 private:
  // Like try_open, but throws for anything other than an absent name.
  Fd find(std::string_view name, int flags) const;

  Fd fd_;
  std::string path_;
};

}  // namespace agentpen
