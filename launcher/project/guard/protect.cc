#include "launcher/project/guard/protect.h"

#include <unistd.h>

#include <algorithm>

#include "launcher/base/path.h"
#include "launcher/project/guard/kept.h"
#include "launcher/project/guard/screen.h"

namespace agentpen::guard {
namespace {

// Each repository takes two, and several mounts. Any further ones are read-only as a whole.
constexpr std::size_t kMostCopies = 1000;
constexpr std::string_view kForGit = "guard: git";

}  // namespace

std::optional<Mount> mount_for(const std::string& path, const Entry& entry,
                               const std::string& run_directory) {
  // What vanishes before it is mounted is noticed before the command starts.
  Mount mount{.kind = Mount::Kind::pin, .target = path, .optional = true};
  switch (entry.role) {
    case Role::anchor:
    case Role::git_directory:
      mount.access = Access::writable;
      break;
    case Role::masked:
      mount.kind = Mount::Kind::mask;
      break;
    case Role::kept:
    case Role::private_config:
    case Role::private_hooks:
      mount.kind = Mount::Kind::state;
      mount.source = path_join(run_directory, entry.copy);
      mount.access = Access::writable;
      break;
    case Role::pinned:
    case Role::config:
    case Role::pointer:
    case Role::split:
      break;
    case Role::seen:
    case Role::reserved:
    case Role::exempt:
      return std::nullopt;
  }
  return mount;
}

Protector::Protector(Policy& policy, const Table& table, Journal& journal,
                     std::vector<Journal> others)
    : policy_(policy),
      table_(table),
      journal_(journal),
      others_(std::move(others)),
      run_directory_(Registry(policy.user, policy.facts).directory_of(policy.run_id)),
      references_(policy) {}

// A grant frees the path itself, or all in a directory of settings such as .vscode. It does not
// free all in an ordinary directory, or in a git directory.
bool Protector::is_freed(const std::string& path) const {
  return std::ranges::any_of(policy_.request.writable_paths, [&](const Given<std::string>& grant) {
    const std::string named = policy_.facts.locate(grant.value);
    if (!is_within(path, named) || git::is_git_directory(policy_.facts, named)) return false;
    return named == path || (table_.mentions(path_name(named)) && path_name(named)[0] == '.' &&
                             !is_within(journal_.project, named));
  });
}

bool Protector::is_unswept(const std::string& path) const {
  return std::ranges::any_of(others_, [&](const Journal& other) {
    return other.holds(path) && !other.covers(path) && other.find(path, Role::seen) == nullptr;
  });
}

bool Protector::add(const std::string& path, Entry entry, std::string_view why) {
  if (!journal_.holds(path) || journal_.covers(path)) return false;
  if (!policy_.writes_through(path) || is_freed(path)) {
    // A writable grant further down must still be looked at.
    if (entry.role == Role::git_directory) return false;
    journal_.entries.insert_or_assign(path, Entry{Role::exempt});
    return false;
  }
  if (auto mount = mount_for(path, entry, run_directory_)) {
    anchor_ancestors(path);
    mount->origin = {std::string(why)};
    policy_.add(std::move(*mount));
  }
  journal_.entries.insert_or_assign(path, std::move(entry));
  return true;
}

// The pen could otherwise rename a directory above a mount, and build the path anew.
void Protector::anchor_ancestors(std::string_view path) {
  for (std::string above(path_parent(path)); above.size() > 1; above = path_parent(above)) {
    if (journal_.entries.contains(above)) return;
    if (!policy_.writes_through(above) || policy_.bind_showing(above)->target == above ||
        journal_.covers(above)) {
      continue;
    }
    const Entry& anchor = journal_.entries.emplace(above, Entry{Role::anchor}).first->second;
    Mount mount = *mount_for(above, anchor, run_directory_);
    mount.origin = {"guard"};
    policy_.add(std::move(mount));
  }
}

void Protector::mask(const std::string& path, std::string_view why) {
  if (policy_.bind_showing(path) == nullptr) return;
  anchor_ancestors(path);
  policy_.hide(path, {std::string(why)});
  journal_.entries.insert_or_assign(path, Entry{Role::masked});
}

void Protector::protect(const std::vector<Finding>& findings) {
  using Kind = Finding::Kind;
  find_repositories(findings);
  free_granted_rules();
  for (const auto& [kind, path] : findings) {
    if (kind == Kind::git_directory) protect_git_directory(path);
  }
  for (const auto& [checkout, repository] : checkouts_) protect_references(checkout, repository);
  for (const auto& [kind, path] : findings) {
    if (kind == Kind::pointer) protect_pointer(path);
    if (kind == Kind::rule) protect_rule(path);
  }
  reopen_granted_paths();
}

// So that the pen can also make the files that a granted directory such as .vscode lacks.
void Protector::free_granted_rules() {
  for (const auto& grant : policy_.request.writable_paths) {
    const std::string named = policy_.facts.locate(grant.value);
    for (const Rule& rule : table_.rules()) {
      const std::string path = path_join(path_parent(named), rule.path);
      if (is_within(path, named) && is_freed(path)) add(path, {Role::exempt}, {});
    }
  }
}

// One file in a guarded tree, such as a single hook, needs a mount of its own to be writable.
void Protector::reopen_granted_paths() {
  for (const auto& grant : policy_.request.writable_paths) {
    const auto named = policy_.facts.resolve(grant.value);
    if (!named || !journal_.covers(path_parent(named->path)) ||
        journal_.find(path_parent(named->path), Role::private_config) != nullptr) {
      continue;
    }
    policy_.add({.kind = Mount::Kind::bind,
                 .target = named->path,
                 .source = named->path,
                 .access = Access::writable,
                 .identity = named->file.id,
                 .origin = grant.origin});
  }
}

void Protector::find_repositories(const std::vector<Finding>& findings) {
  std::set<std::string> checkouts{enclosing_checkout(policy_, journal_.project)};
  for (const Finding& finding : findings) {
    if (git::is_dot_git(path_name(finding.path))) checkouts.emplace(path_parent(finding.path));
  }
  checkouts.erase("");
  for (const std::string& checkout : checkouts) {
    const auto repository = git::repository_of(policy_.facts, checkout);
    if (!repository) continue;
    checkouts_.emplace(checkout, *repository);
    if (checkout == journal_.project || !is_unswept(path_join(checkout, ".git"))) {
      journal_.repositories.push_back(repository->common);
    }
  }
}

void Protector::protect_git_directory(const std::string& directory) {
  const Facts& facts = policy_.facts;
  const auto in = [&directory](std::string_view name) { return path_join(directory, name); };
  const auto is_type = [&](std::string_view name, FileType type) {
    const auto file = facts.examine(in(name));
    return file && file->type == type;
  };
  // Without a HEAD it is no repository yet, and `git init` must be able to make it one.
  if (!facts.examine(in("HEAD")) || journal_.covers(directory)) return;
  if (!policy_.writes_through(directory)) {
    journal_.entries.insert_or_assign(directory, Entry{Role::exempt});
    return;
  }
  if (copies_ >= kMostCopies || access(directory.c_str(), W_OK) != 0) {
    add(directory, {Role::pinned}, kForGit);
    return;
  }
  const auto common = git::read_path_file(facts, in("commondir"));
  const bool stubbed = common == trim(git::kCommonStub) || common == "";
  if (facts.examine(in("commondir")) && !stubbed) return protect_worktree(directory);

  add(directory, {Role::git_directory}, kForGit);
  // One that no checkout uses may be tracked, as test data, so nothing in it is changed.
  const bool in_use =
      git::is_in_dot_git(directory) || first_holding(journal_.repositories, directory) != nullptr;
  const auto config = facts.examine(in("config"));
  const bool splits =
      in_use && config &&
      (config->type == FileType::regular || config->link_target == git::kSplitConfig);
  if (splits && add(in("config"), {Role::split}, kForGit)) {
    add(in(git::kSplitDirectory), {.role = Role::private_config, .copy = std::to_string(copies_++)},
        kForGit);
  } else if (config) {
    protect_path(in("config"), Role::config, kForGit);
  }
  if (in_use) add(in("commondir"), {.role = Role::pointer, .stub = true}, kForGit);
  if (in_use && (is_type("hooks", FileType::directory) || !facts.examine(in("hooks")))) {
    copy_hooks(in("hooks"));
  } else if (facts.examine(in("hooks"))) {
    protect_path(in("hooks"), Role::pinned, kForGit);
  }
  protect_worktree_config(directory, directory);
  // Without these it is no repository, and git would turn to the bare one around it.
  if (git::is_git_directory(facts, std::string(path_parent(directory)))) {
    for (const std::string_view name : {"objects", "refs"}) add(in(name), {Role::anchor}, kForGit);
  }
}

void Protector::protect_worktree(const std::string& directory) {
  const auto user = std::ranges::find_if(
      checkouts_, [&](const auto& checkout) { return checkout.second.directory == directory; });
  if (user == checkouts_.end()) {
    // The pen cannot see this worktree's checkout, so its `git worktree prune` would remove it.
    if (!add(directory, {Role::pinned}, kForGit)) return;
    // `git gc` fails if it finds a reflog that it cannot rewrite.
    if (policy_.facts.examine(path_join(directory, "logs"))) {
      policy_.hide(path_join(directory, "logs"), {std::string(kForGit)});
    }
    return;
  }
  add(directory, {Role::git_directory}, kForGit);
  for (const std::string_view name : {"commondir", "gitdir"}) {
    const std::string path = path_join(directory, name);
    if (policy_.facts.examine(path)) protect_path(path, Role::pointer, kForGit);
  }
  protect_worktree_config(directory, user->second.common);
}

void Protector::protect_worktree_config(const std::string& directory, const std::string& common) {
  const std::string path = path_join(directory, "config.worktree");
  const auto file = policy_.facts.examine(path);
  if (file && (file->size != 0 || file->type != FileType::regular)) {
    return protect_path(path, Role::config, kForGit);
  }
  const auto config = policy_.facts.read(path_join(common, "config"), git::kConfigLimit);
  if (to_lower(config.value_or("")).find("worktreeconfig") != std::string::npos) {
    add(path, {.role = Role::config, .stub = true}, kForGit);
  }
}

void Protector::copy_hooks(const std::string& directory) {
  const Strings links = links_below(policy_.facts, directory);
  if (add(directory, {.role = Role::private_hooks, .copy = std::to_string(copies_++)}, kForGit)) {
    for (const std::string& link : links) protect_path(link, Role::pinned, "guard: git hook");
  }
}

void Protector::protect_pointer(const std::string& path) {
  if (journal_.covers(path)) return;
  const Screen screen(policy_.facts, table_, journal_.roots, journal_.repositories);
  const bool own = path_parent(path) == journal_.project;
  if (!own && is_unswept(path) && screen.objection(path)) return;
  add(path, {Role::pointer}, kForGit);
  if (const auto target = git::pointer_target(policy_.facts, path)) {
    for (const std::string& link : trail_of(policy_.facts, *target).links) {
      add(link, {Role::pointer}, kForGit);
    }
  }
}

void Protector::protect_references(const std::string& checkout, const git::Repository& repository) {
  const References found = references_.of(checkout, repository);
  for (const std::string& path : found.configs)
    protect_path(path, Role::config, "guard: git config");
  for (const std::string& path : found.hooks) {
    const auto hooks = policy_.facts.resolve(path);
    // Every `npm install` writes these again, and must not fail.
    if (is_generated_hook_directory(path) && hooks && hooks->path == path_normalize(path) &&
        hooks->file.type == FileType::directory && !is_unswept(hooks->path)) {
      copy_hooks(hooks->path);
    } else {
      protect_path(path, Role::pinned, "guard: git hook");
    }
  }
}

void Protector::protect_rule(const std::string& path) {
  constexpr std::string_view kWhy = "guard: runs unasked";
  const std::string* root = first_holding(journal_.roots, path);
  if (root == nullptr || journal_.covers(path) || is_unswept(path)) return;
  const Rule* rule = table_.rule_for(path_below(path, *root));
  const auto file = policy_.facts.examine(path);
  if (rule == nullptr) {
    // A symlink such as .vscode, behind which the rules go on.
    for (const Rule& each : table_.rules()) {
      for (std::string_view first = path_parent(each.path); !first.empty();
           first = path_parent(first)) {
        if (each.handling == Handling::report || !path.ends_with(strf("/{}", first))) continue;
        protect_path(path_join(path, path_below(each.path, first)), Role::pinned, kWhy);
      }
    }
    add(path, {Role::pinned}, kWhy);
  } else if (rule->handling == Handling::report) {
    add(path, {Role::seen}, kWhy);
  } else if (rule->handling == Handling::keep && file && file->type == FileType::regular) {
    add(path, {.role = Role::kept, .copy = KeptFile(policy_.user, path).copy()}, kWhy);
  } else {
    protect_path(path, Role::pinned, kWhy);
  }
}

// Protects what a path leads to, now or once it exists, and every symlink on the way.
void Protector::protect_path(const std::string& path, Role role, std::string_view why) {
  const Trail trail = trail_of(policy_.facts, path);
  for (const std::string& link : trail.links) add(link, {Role::pinned}, why);
  const std::string& end = trail.end;
  const bool is_root = std::ranges::count(journal_.roots, end) != 0;
  if (is_root || !journal_.holds(end) || !followed_.insert(end).second) return;
  const auto file = policy_.facts.examine(end);
  const bool planted = std::ranges::any_of(
      others_, [&](const Journal& other) { return other.find(end, Role::reserved) != nullptr; });
  if (!file || planted) {
    add(end, {Role::reserved}, why);
  } else if (add(end, {file->type == FileType::regular ? role : Role::pinned}, why)) {
    for (const std::string& link : links_below(policy_.facts, end)) {
      protect_path(link, Role::pinned, why);
    }
  }
}

}  // namespace agentpen::guard
