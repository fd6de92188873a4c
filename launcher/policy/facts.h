// What planning may know about the host. It can only ask, so a fixture can stand for any system.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/dir.h"
#include "launcher/base/text.h"

namespace agentpen {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string name;
  std::string group;
  std::string full_name;
  std::string shell;
  std::string hostname;
  std::string home;       // as $HOME spells it
  std::string real_home;  // free of symlinks
  std::string current_directory;
  std::string self;  // agentpen's own binary
  std::map<std::string, std::string, std::less<>> environment;

  // "" where it is unset.
  std::string variable(std::string_view variable_name) const;
  // The XDG base directories, with their defaults.
  std::string config_home() const;
  std::string data_home() const;
  std::string state_home() const;
  std::string cache_home() const;

  // agentpen's own places. No pen can write them.
  std::string config_directory() const;
  std::string state_directory() const;
  std::string shim_directory() const;
  // Everything kept for one project. Its name spells the project's path, so no two share one.
  std::string project_state(std::string_view project) const;
};

struct FileId {
  dev_t device = 0;
  ino_t inode = 0;
  bool operator==(const FileId&) const = default;
};

struct FileFacts {
  FileType type = FileType::regular;
  FileId id{};
  mode_t mode = 0;  // permission bits
  uid_t owner = 0;
  std::uint64_t size = 0;
  std::string link_target{};
};

struct Link {
  std::string path;  // where the symlink is, its directory free of symlinks
  std::string target;
};

struct Resolved {
  std::string path;  // free of symlinks
  FileFacts file;
  std::vector<Link> links;  // each symlink on the way, in order
};

// Paths are absolute. What is absent or cannot be read gives nothing.
class Facts {
 public:
  Facts() = default;
  Facts(const Facts&) = delete;
  Facts& operator=(const Facts&) = delete;
  virtual ~Facts() = default;

  // Like lstat.
  virtual std::optional<FileFacts> examine(const std::string& path) const = 0;
  // At most the first `limit` bytes of a regular file. Follows symlinks.
  virtual std::optional<std::string> read(const std::string& path, std::size_t limit) const = 0;
  // A directory's entries, sorted by name. Follows symlinks.
  virtual std::vector<DirEntry> list(const std::string& path) const = 0;

  // Like realpath, but also tells which symlinks were followed.
  std::optional<Resolved> resolve(std::string_view path) const;
  // Where a path is or would be: its longest existing part resolved, and the rest appended.
  std::string locate(std::string_view path) const;
};

}  // namespace agentpen
