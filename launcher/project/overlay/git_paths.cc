#include "launcher/project/overlay/git_paths.h"

#include <string>

#include "launcher/base/path.h"

namespace agentpen::overlay {
namespace {

struct NamedRole {
  std::string_view name;
  GitRole role;
};

constexpr NamedRole kRoles[] = {
    {"objects/info", GitRole::state}, {"objects", GitRole::object},
    {"lfs/objects", GitRole::object}, {"index", GitRole::index},
    {"HEAD", GitRole::ref},           {"refs", GitRole::ref},
    {"packed-refs", GitRole::ref},    {"FETCH_HEAD", GitRole::scratch},
    {"ORIG_HEAD", GitRole::scratch},  {"COMMIT_EDITMSG", GitRole::scratch},
    {"gc.log", GitRole::scratch},     {"info/refs", GitRole::scratch},
    {"logs", GitRole::state},         {"reftable", GitRole::state},
    {"shallow", GitRole::state},      {"description", GitRole::state},
    {"branches", GitRole::state},     {"rr-cache", GitRole::state},
    {"AUTO_MERGE", GitRole::state},   {"MERGE_HEAD", GitRole::state},
    {"MERGE_MODE", GitRole::state},   {"MERGE_MSG", GitRole::state},
    {"MERGE_RR", GitRole::state},     {"REBASE_HEAD", GitRole::state},
    {"REVERT_HEAD", GitRole::state},  {"CHERRY_PICK_HEAD", GitRole::state},
};

GitRole role_of(std::string_view name) {
  if (path_parent(name) == "hooks" && name.ends_with(".sample")) return GitRole::state;
  for (const NamedRole& entry : kRoles) {
    if (is_within(name, entry.name)) return entry.role;
  }
  return GitRole::none;
}

}  // namespace

GitPath classify(std::string_view path) {
  const std::size_t start = ("/" + std::string(path)).find("/.git/");
  if (start == std::string::npos) return {};
  const std::string_view top = path.substr(0, start + 4);
  const std::string_view name = path_below(path, top);
  if (!name.starts_with("modules/") && !name.starts_with("worktrees/")) {
    return {role_of(name), top, top, name};
  }
  // A submodule's name may have slashes, so its directory ends where a known name begins.
  std::size_t end = path.find('/', top.size() + 1);
  while ((end = path.find('/', end + 1)) != std::string_view::npos) {
    const GitRole role = role_of(path.substr(end + 1));
    if (role != GitRole::none) return {role, top, path.substr(0, end), path.substr(end + 1)};
  }
  return {GitRole::none, top, top, name};
}

bool tracks_remote(const GitPath& path) {
  return is_within(path.name, "refs/remotes") || is_within(path.name, "logs/refs/remotes");
}

}  // namespace agentpen::overlay
