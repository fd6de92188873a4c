// What a pen may leave on the host. Nothing here changes a file: the guard acts on these verdicts
// during and after a run, and the overlay when it applies its changes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "launcher/policy/policy.h"
#include "launcher/project/git/config.h"
#include "launcher/project/guard/table.h"

namespace agentpen::guard {

struct ConfigSplit {
  git::Changes safe;
  git::Changes held;
};

// Paths are absolute. `view` is the tree with the pen's changes in it.
class Screen {
 public:
  // `roots` are the directories that are screened as a whole, such as the project. `repositories`
  // are the git directories in them that the user's checkouts used before the pen ran.
  Screen(const Facts& view, const Table& table, Strings roots, Strings repositories = {})
      : view_(view),
        table_(table),
        roots_(std::move(roots)),
        repositories_(std::move(repositories)) {}

  // Why a new or changed file or symlink must be held, in a few words; nothing if it may stay.
  // A git config file is always held as a file: offer it to one of the two below instead.
  std::optional<std::string_view> objection(const std::string& path) const;
  // A regular `config` or `config.worktree` in a git directory.
  bool is_git_config(const std::string& path) const;

  // For a repository that the user already had: only branch tracking, new submodules and
  // bookkeeping are safe.
  static ConfigSplit split_changes(const git::Settings& before, const git::Settings& after);
  // For one that the pen made: the settings that name no program and lead nowhere outside.
  git::Settings harmless(const git::Settings& settings, const std::string& config_file) const;

 private:
  std::optional<std::string_view> git_objection(const std::string& path, FileType type) const;
  std::optional<std::string_view> objection_in(const std::string& directory, std::string_view name,
                                               FileType type) const;
  std::optional<std::string_view> pointer_objection(const std::string& path, FileType type) const;
  bool stays_inside(const std::string& path) const;
  bool may_be_pointed_at(const std::string& path) const;
  bool is_ordinary_commondir(const std::string& directory) const;

  const Facts& view_;
  const Table& table_;
  Strings roots_;
  Strings repositories_;
};

// The paths that the project's repositories make git run or read, as the host has them now, beyond
// those in a git directory: core.hooksPath, included config files, and the targets of symlinks
// among hooks and the table's files. Some may not exist. A change at or below one must be held, and
// so must a symlink above one. `near` are changed paths, whose enclosing repositories are
// consulted.
Strings referenced_paths(const Policy& policy, const Table& table, const Strings& near);

}  // namespace agentpen::guard
