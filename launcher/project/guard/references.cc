#include "launcher/project/guard/references.h"

#include <algorithm>
#include <set>

#include "launcher/base/error.h"
#include "launcher/base/path.h"
#include "launcher/project/git/keys.h"
#include "launcher/project/guard/screen.h"

namespace agentpen::guard {
namespace {

constexpr std::size_t kUsersConfigs = 2;
constexpr std::size_t kMostIncludes = 100;

// clang-format off
constexpr std::string_view kHookNames[] = {
    "applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit",
    "prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge",
    "pre-push", "pre-receive", "update", "proc-receive", "post-receive", "post-update",
    "reference-transaction", "push-to-checkout", "pre-auto-gc", "post-rewrite",
    "sendemail-validate", "post-index-change"};
// clang-format on

void add_trail(const Facts& facts, const std::string& path, std::set<std::string>& paths) {
  const Trail trail = trail_of(facts, path);
  paths.insert(trail.links.begin(), trail.links.end());
  if (!paths.insert(trail.end).second) return;
  for (const std::string& link : links_below(facts, trail.end)) add_trail(facts, link, paths);
}

}  // namespace

const git::Settings& ReferenceFinder::settings_of(const std::string& file) {
  const auto [entry, fresh] = parsed_.try_emplace(file);
  if (!fresh) return entry->second;
  const std::string text = policy_.facts.read(file, git::kConfigLimit).value_or("");
  // Names cannot be escaped or continued, so most files are ruled out without starting git.
  const std::string lower = to_lower(text);
  if (lower.find("hookspath") != std::string::npos || lower.find("[include") != std::string::npos) {
    entry->second = git::ConfigTool(policy_).parse(text).value_or(git::Settings{});
  }
  return entry->second;
}

// The conditions of includes are ignored: the pen can change a branch or a remote.
void ReferenceFinder::follow(const std::string& file, const std::string& checkout,
                             References& found) {
  for (const git::Setting& setting : settings_of(file)) {
    if (setting.value.empty()) continue;
    const std::string value = expand_home(setting.value, policy_.user.home);
    const std::string pattern = git::Key(setting.key).pattern;
    if (pattern == "include.path" || pattern == "includeif.*.path") {
      const std::string included = path_join(path_parent(file), value);
      if (std::ranges::find(found.configs, included) != found.configs.end()) continue;
      if (found.configs.size() >= kUsersConfigs + kMostIncludes) {
        throw Error(strf("the git config of {} includes more than {} files, which is more than the "
                         "guard protects",
                         escape(checkout), kMostIncludes),
                    strf("Remove some, such as those in {}, or pass --no-guard.", escape(file)));
      }
      found.configs.push_back(included);
      follow(included, checkout, found);
    } else if (pattern == "core.hookspath") {
      const std::string directory = path_join(checkout, value);
      if (is_within(checkout, policy_.facts.locate(directory))) {
        for (const auto name : kHookNames) found.hooks.push_back(path_join(directory, name));
        continue;
      }
      found.hooks.push_back(directory);
      if (is_generated_hook_directory(directory) && path_parent(directory) != checkout) {
        found.hooks.emplace_back(path_parent(directory));
      }
    }
  }
}

References ReferenceFinder::of(const std::string& checkout, const git::Repository& repository) {
  const User& user = policy_.user;
  References found{
      .configs = {path_join(user.home, ".gitconfig"), path_join(user.config_home(), "git/config")},
      .hooks = {}};
  for (const std::string& file : {std::string("/etc/gitconfig"), found.configs[0], found.configs[1],
                                  path_join(repository.common, "config"),
                                  path_join(repository.directory, "config.worktree")}) {
    follow(file, checkout, found);
  }
  return found;
}

std::string enclosing_checkout(const Policy& policy, std::string_view path) {
  for (; !path.empty() && !is_within(policy.user.real_home, path); path = path_parent(path)) {
    if (policy.facts.examine(path_join(path, ".git"))) return std::string(path);
  }
  return {};
}

bool is_generated_hook_directory(std::string_view path) { return path.ends_with("/_"); }

Trail trail_of(const Facts& facts, const std::string& path) {
  constexpr std::size_t kMostLinks = 40;
  Trail trail{.links = {}, .end = "/"};
  Strings pending = split(path, '/');
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const std::string next = path_normalize(path_join(trail.end, pending[i]));
    const auto file = facts.examine(next);
    if (!file || file->type != FileType::symlink || trail.links.size() == kMostLinks) {
      trail.end = next;
      continue;
    }
    trail.links.push_back(next);
    if (file->link_target.starts_with('/')) trail.end = "/";
    const Strings names = split(file->link_target, '/');
    pending.insert(pending.begin() + static_cast<std::ptrdiff_t>(i) + 1, names.begin(),
                   names.end());
  }
  return trail;
}

Strings links_below(const Facts& facts, const std::string& directory, int levels) {
  Strings links;
  for (const DirEntry& entry : facts.list(directory)) {
    const std::string path = path_join(directory, entry.name);
    if (entry.type == FileType::symlink) links.push_back(path);
    if (entry.type != FileType::directory || levels == 1) continue;
    for (std::string& link : links_below(facts, path, levels - 1)) links.push_back(std::move(link));
  }
  return links;
}

Strings referenced_paths(const Policy& policy, const Table& table, const Strings& near) {
  const Facts& facts = policy.facts;
  const std::string& project = policy.request.project;
  std::set<std::string> directories{project};
  for (std::string_view path : near) {
    for (path = path_parent(path); is_within(path, project); path = path_parent(path)) {
      if (!directories.emplace(path).second) break;
    }
  }
  std::set<std::string> checkouts{enclosing_checkout(policy, project)};
  std::set<std::string> paths;
  for (const std::string& directory : directories) {
    if (facts.examine(path_join(directory, ".git"))) checkouts.insert(directory);
    for (const Rule& rule : table.rules()) {
      const std::string first = path_join(directory, rule.path.substr(0, rule.path.find('/')));
      if (rule.handling == Handling::report || !facts.examine(first)) continue;
      const std::string path = path_join(directory, rule.path);
      if (!trail_of(facts, path).links.empty()) add_trail(facts, path, paths);
      for (const std::string& link : links_below(facts, path)) add_trail(facts, link, paths);
    }
  }
  ReferenceFinder finder(policy);
  for (const std::string& checkout : checkouts) {
    const auto repository = checkout.empty() ? std::nullopt : git::repository_of(facts, checkout);
    if (!repository) continue;
    const References found = finder.of(checkout, *repository);
    for (const std::string& path : found.configs) add_trail(facts, path, paths);
    for (const std::string& path : found.hooks) add_trail(facts, path, paths);
    for (const std::string_view name : {"hooks", "config"}) {
      const std::string path = path_join(repository->common, name);
      if (facts.locate(path) != path) add_trail(facts, path, paths);
      for (const std::string& link : links_below(facts, path)) add_trail(facts, link, paths);
    }
  }
  std::erase_if(
      paths, [&](const std::string& path) { return path == project || !is_within(path, project); });
  return {paths.begin(), paths.end()};
}

}  // namespace agentpen::guard
