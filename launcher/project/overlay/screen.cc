// The guard judges what is at a path. An overlay can also remove things and change modes, and what
// it applies now can combine with what is applied later: those cases are judged here.
#include "launcher/project/overlay/screen.h"

#include <algorithm>

#include "launcher/base/path.h"
#include "launcher/project/git/layout.h"
#include "launcher/project/guard/screen.h"
#include "launcher/project/overlay/view.h"

namespace agentpen::overlay {
namespace {

// git takes a directory for a repository by these.
bool is_landmark(std::string_view name) {
  return name == "HEAD" || name == "objects" || name == "refs" || name == "commondir";
}

// Whether git could no longer read what the host has at this path.
bool takes_away(const Change& change) {
  if (!change.host) return false;
  const mode_t needed = change.host_is_directory() ? S_IRUSR | S_IXUSR : S_IRUSR;
  return !change.pen || file_type(change.host->st_mode) != file_type(change.pen->st_mode) ||
         (change.pen->st_mode & needed) != needed;
}

class Judge {
 public:
  Judge(const Policy& policy, const Layer& layer, const Survey& survey)
      : policy_(policy),
        survey_(survey),
        table_(policy),
        config_(policy),
        whole_(policy.facts, layer, survey, ChangedView::Removed::gone),
        partial_(policy.facts, layer, survey, ChangedView::Removed::kept),
        whole_screen_(whole_, table_, {policy.request.project}),
        partial_screen_(partial_, table_, {policy.request.project}) {
    Strings paths;
    paths.reserve(survey.changes.size());
    for (const Change& change : survey.changes) paths.push_back(absolute(change.path));
    referenced_ = guard::referenced_paths(policy, table_, paths);
  }

  Holds judge() const {
    Holds holds;
    for (const Change& change : survey_.changes) {
      if (auto hold = judge(change)) holds.emplace(change.path, std::move(*hold));
    }
    for (const Change& change : survey_.changes) hold_broken_repository(change, holds);
    return holds;
  }

 private:
  std::string absolute(std::string_view path) const {
    return path_join(policy_.request.project, path);
  }

  std::optional<Hold> judge(const Change& change) const {
    const std::string path = absolute(change.path);
    const bool leaf = change.pen && !change.pen_is_directory();
    const bool link = leaf && S_ISLNK(change.pen->st_mode);
    for (const std::string& used : referenced_) {
      if (is_within(path, used) || (link && is_within(used, path))) {
        return Hold{"git or an agent runs or reads it"};
      }
    }
    if (change.host && !change.host_is_directory() && is_pinned(change)) {
      return Hold{"the guard protects it"};
    }
    if (completes_repository(path)) return Hold{"it would make git run what lies beside it"};
    if (!leaf) return std::nullopt;
    if (!S_ISREG(change.pen->st_mode) && git::is_in_dot_git(path_parent(change.path))) {
      return Hold{"git would read and write through it"};
    }
    if (partial_screen_.is_git_config(path)) return judge_config(change, path);
    auto objection = whole_screen_.objection(path);
    if (!objection && !change.host_is_directory()) objection = partial_screen_.objection(path);
    return objection ? std::optional(Hold{std::string(*objection)}) : std::nullopt;
  }

  // What a pen without the overlay could neither change nor remove.
  bool is_pinned(const Change& change) const {
    if (change.path.starts_with(".git/hooks/")) return !change.path.ends_with(".sample");
    if (change.path == ".git/config") return takes_away(change);
    const guard::Rule* rule = table_.rule_for(change.path);
    return rule != nullptr && rule->handling != guard::Handling::report &&
           !guard::is_in_dependencies(change.path);
  }

  // A `config` is plain data until its directory gets the rest of a bare repository's layout.
  bool completes_repository(const std::string& path) const {
    const std::string directory(path_parent(path));
    if (!is_landmark(path_name(path)) || !whole_.examine(path) ||
        !git::is_git_directory(partial_, directory)) {
      return false;
    }
    // No clone brings anything below a .git, so a repository that is there already is the user's.
    const Facts& host = policy_.facts;
    if (git::is_in_dot_git(path_below(directory, policy_.request.project)) &&
        git::is_git_directory(host, directory)) {
      return false;
    }
    for (const char* name :
         {"commondir", "config.worktree", "modules", "worktrees", "rebase-merge", "sequencer"}) {
      if (host.examine(path_join(directory, name))) return true;
    }
    for (const DirEntry& hook : host.list(path_join(directory, "hooks"))) {
      if (!hook.name.ends_with(".sample")) return true;
    }
    const std::string file = path_join(directory, "config");
    const auto config = host.examine(file);
    if (!config) return false;
    const auto settings = settings_in(host, file);
    return !settings || partial_screen_.harmless(*settings, file) != *settings;
  }

  std::optional<git::Settings> settings_in(const Facts& facts, const std::string& file) const {
    const auto status = facts.examine(file);
    if (!status || status->type != FileType::regular || status->size > git::kConfigLimit) return {};
    return config_.parse(facts.read(file, git::kConfigLimit).value_or(""));
  }

  std::optional<Hold> judge_config(const Change& change, const std::string& path) const {
    Hold hold{"git config that can run a program or redirect a push"};
    const auto after = settings_in(whole_, path);
    if (!after) return hold;
    if (!change.host && change.path != ".git/config.worktree") {
      const git::Settings harmless = whole_screen_.harmless(*after, path);
      if (harmless == *after) return std::nullopt;
      hold.safe_content = git::render(harmless);
      return hold;
    }
    const auto before = change.host ? settings_in(policy_.facts, path) : git::Settings{};
    if (!before) return hold;
    const guard::ConfigSplit split = guard::Screen::split_changes(*before, *after);
    // Moving an include changes which values win, and shows in no key.
    const bool includes = std::any_of(after->begin(), after->end(), [](const git::Setting& entry) {
      return entry.key.starts_with("include");
    });
    if (split.held.empty() && !includes) return std::nullopt;
    if (split.safe.empty()) return hold;
    hold.safe_content =
        config_.edit(policy_.facts.read(path, git::kConfigLimit).value_or(""), split.safe);
    return hold.safe_content == whole_.read(path, git::kConfigLimit) ? std::nullopt
                                                                     : std::optional(hold);
  }

  // Without its .git, git tries the checkout itself as a bare repository, and then the directories
  // above it. A nested repository may go, unless its checkout would pass for one.
  void hold_broken_repository(const Change& change, Holds& holds) const {
    const std::string_view name = path_name(change.path);
    const std::string top(is_landmark(name) ? path_parent(change.path) : change.path);
    if (!git::is_dot_git(path_name(top)) || !takes_away(change)) return;
    if (top != ".git" && !git::is_git_directory(partial_, absolute(path_parent(top)))) return;
    const Hold hold{"the change would remove or break the repository"};
    holds[top] = hold;
    for (const Change& other : survey_.changes) {
      if (!is_within(other.path, top)) continue;
      if (!other.pen) holds.erase(other.path);
      holds.emplace(other.path, hold);
    }
  }

  const Policy& policy_;
  const Survey& survey_;
  const guard::Table table_;
  const git::ConfigTool config_;
  const ChangedView whole_;
  const ChangedView partial_;
  const guard::Screen whole_screen_;
  const guard::Screen partial_screen_;
  Strings referenced_;
};

}  // namespace

bool is_masked(const Ledger& ledger, const Change& change) {
  if (!change.host) return false;
  for (std::string_view path = change.path; !path.empty(); path = path_parent(path)) {
    if (ledger.masked.contains(path)) return true;
  }
  return false;
}

Holds screen(const Policy& policy, const Layer& layer, const Survey& survey) {
  Holds holds;
  if (policy.request.guard && !survey.changes.empty()) holds = Judge(policy, layer, survey).judge();
  for (const Change& change : survey.changes) {
    if (is_masked(survey.ledger, change)) {
      holds[change.path] = {change.pen ? "it would replace a file that was hidden from the pen"
                                       : "it would delete a file that was hidden from the pen"};
    }
  }
  return holds;
}

}  // namespace agentpen::overlay
