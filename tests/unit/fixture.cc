#include "tests/unit/fixture.h"

#include <gtest/gtest.h>

#include "launcher/base/path.h"

namespace agentpen::test {

FixtureHost::FixtureHost() {
  user.uid = user.gid = 1000;
  user.name = user.group = "alice";
  user.shell = "/bin/sh";
  user.hostname = "laptop";
  user.home = user.real_home = "/home/alice";
  user.self = "/home/alice/.local/bin/agentpen";
  user.environment = {{"HOME", user.home}, {"PATH", "/usr/bin"}};
  user.current_directory = request.project = request.working_directory = "/home/alice/src/shop";
  request.config_file = "/home/alice/.config/agentpen/config.toml";
  directory(request.project);
}

FixtureHost& FixtureHost::put(const std::string& path, FileType type, mode_t mode,
                              std::string content) {
  const std::string parent(path_parent(path));
  if (path != "/" && !entries_.contains(parent)) directory(parent);
  entries_[path] = {{.type = type,
                     .id = {1, ++last_inode_},
                     .mode = mode,
                     .owner = is_within(path, user.real_home) ? user.uid : 0,
                     .size = content.size(),
                     .link_target = type == FileType::symlink ? content : ""},
                    std::move(content)};
  return *this;
}

FixtureHost& FixtureHost::directory(const std::string& path) {
  return put(path, FileType::directory, 0755, "");
}
FixtureHost& FixtureHost::file(const std::string& path, std::string content, mode_t mode) {
  return put(path, FileType::regular, mode, std::move(content));
}
FixtureHost& FixtureHost::program(const std::string& path, std::string content) {
  return file(path, std::move(content), 0755);
}
FixtureHost& FixtureHost::symlink(const std::string& path, std::string target) {
  return put(path, FileType::symlink, 0777, std::move(target));
}
FixtureHost& FixtureHost::socket(const std::string& path) {
  return put(path, FileType::socket, 0666, "");
}

std::optional<FileFacts> FixtureHost::examine(const std::string& path) const {
  auto found = entries_.find(path);
  const std::string parent(path_parent(path));
  if (found != entries_.end()) return found->second.facts;
  // Like lstat, follow the symlinks above the last component.
  const auto directory = parent == path ? std::nullopt : resolve(parent);
  if (directory) found = entries_.find(path_join(directory->path, path_name(path)));
  if (found == entries_.end()) return std::nullopt;
  return found->second.facts;
}

std::optional<std::string> FixtureHost::read(const std::string& path, std::size_t limit) const {
  const auto found = resolve(path);
  if (!found || found->file.type != FileType::regular) return std::nullopt;
  return entries_.at(found->path).content.substr(0, limit);
}

std::vector<DirEntry> FixtureHost::list(const std::string& path) const {
  std::vector<DirEntry> names;
  const auto found = resolve(path);
  for (const auto& [name, entry] : entries_) {
    if (found && name != "/" && path_parent(name) == found->path) {
      names.push_back({std::string(path_name(name)), entry.facts.type});
    }
  }
  return names;
}

ScratchDir::ScratchDir()
    : Dir(Dir::create(path_join(testing::TempDir(), "agentpen-unit-" + random_hex(8)))) {}

ScratchDir::~ScratchDir() {
  EXPECT_NO_THROW(Dir::open(std::string(path_parent(path()))).remove(path_name(path())));
}

}  // namespace agentpen::test
