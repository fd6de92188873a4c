#include "launcher/project/overlay/survey.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "launcher/base/error.h"
#include "launcher/base/path.h"
#include "launcher/project/git/index.h"
#include "launcher/project/held/tree.h"
#include "launcher/project/overlay/git_paths.h"

namespace agentpen::overlay {
namespace {

using State = Base::State;

constexpr off_t kLargestDigested = off_t{4} << 20U;
constexpr off_t kLargestIndex = off_t{256} << 20U;
constexpr std::size_t kMostIndexes = 200;

bool is_index(std::string_view path) { return classify(path).role == GitRole::index; }

std::optional<std::string> read_index(const Fd& file, const git::IndexVisitor& visit) {
  if (check(lseek(file.get(), 0, SEEK_END), "read an index") > kLargestIndex) return std::nullopt;
  check(lseek(file.get(), 0, SEEK_SET), "read an index");
  return git::parse_index(read_all(file.get(), SIZE_MAX, "an index"), visit);
}

std::uint64_t fnv1a(std::string_view bytes, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

// Leaves out the cached stat data, which `git status` rewrites whenever it likes.
std::string digest_of_index(const Fd& file) {
  std::uint64_t hash = fnv1a("");
  const auto shared = read_index(file, [&](const git::IndexEntry& entry) {
    hash = fnv1a(entry.object_id, fnv1a(entry.path, hash));
    hash = fnv1a(std::to_string(std::uint64_t{entry.mode} << 32U | entry.flags), hash);
  });
  return shared ? strf("{:x}:{}", hash, *shared) : "";
}

// "" for what is no file, is too large or is another user's secret.
std::string digest_at(const Dir& root, const std::string& path,
                      const std::optional<struct stat>& status) {
  if (!status || !S_ISREG(status->st_mode)) return {};
  const Fd file = root.try_open(path, O_RDONLY | O_NONBLOCK);
  if (file && is_index(path)) return digest_of_index(file);
  if (!file || status->st_size > kLargestDigested) return {};
  return digest_of(read_all(file.get(), SIZE_MAX, path), status->st_mode);
}

// Makes bases for the changes of a run that has just ended. Nothing was recorded at launch, which
// would cost as much as the project is large: what the user touched since shows by its ctime.
class BaseFinder {
 public:
  BaseFinder(const Layer& layer, const std::vector<Change>& changes, std::uint64_t run_start,
             const LaunchIndexes& indexes)
      : layer_(layer), changes_(changes), run_start_(run_start), indexes_(indexes) {}

  // Call it for a directory before its entries.
  Base find(const Change& change) {
    if (run_start_ == 0) return {};
    if (touched_in_run(change)) {
      const auto index = indexes_.find(change.path);
      return {.digest = index == indexes_.end() ? "" : digest_of_index(index->second)};
    }
    Base base = base_of(change.host);
    if (change.pen) base.digest = digest_at(layer_.project, change.path, change.host);
    return base;
  }

 private:
  bool in_run(const timespec& time) const {
    // Some file systems keep whole seconds.
    return nanoseconds(time) + (time.tv_nsec == 0 ? 999'999'999U : 0U) >= run_start_;
  }

  bool parent_changed(const Change& change) const {
    const auto parent = layer_.project.stat(path_parent(change.path));
    return parent && in_run(parent->st_mtim);
  }

  bool touched_in_run(const Change& change) {
    const bool in_moved = moved_.contains(path_parent(change.path));
    if (!change.host) {
      const bool deleted = (in_moved || parent_changed(change)) && existed_at_launch(change);
      if (deleted) moved_.insert(change.path);
      return deleted;
    }
    const bool touched = in_run(change.host->st_ctim);
    if (!change.host_is_directory()) return touched || in_moved;
    // Renaming a directory moves its ctime but not its mtime, nor any time of the files in it.
    if (in_moved || (touched && !in_run(change.host->st_mtim) && parent_changed(change))) {
      moved_.insert(change.path);
    }
    return touched && change.pen_is_directory();
  }

  bool existed_at_launch(const Change& change) {
    if (!change.pen) return false;
    if (change.pen_is_directory()) return layer_.was_copied_up(change.path);
    if (!evidence_read_) read_evidence();
    if (std::binary_search(tracked_.begin(), tracked_.end(), change.path)) return true;
    // A copy that the pen renamed or linked is marked as well, but has the mtime of its source.
    return S_ISREG(change.pen->st_mode) && change.pen->st_nlink == 1 &&
           layer_.was_copied_up(change.path) && !mtimes_.contains(nanoseconds(change.pen->st_mtim));
  }

  void read_evidence() {
    evidence_read_ = true;
    for (const Change& change : changes_) {
      if (change.host) mtimes_.insert(nanoseconds(change.host->st_mtim));
    }
    const auto index = indexes_.find(".git/index");
    if (index == indexes_.end()) return;
    read_index(index->second,
               [&](const git::IndexEntry& entry) { tracked_.emplace_back(entry.path); });
  }

  const Layer& layer_;
  const std::vector<Change>& changes_;
  std::uint64_t run_start_;
  const LaunchIndexes& indexes_;
  std::set<std::string, std::less<>> moved_;  // directories that the user moved in or removed
  bool evidence_read_ = false;
  std::set<std::uint64_t> mtimes_;
  Strings tracked_;
};

bool same_mode(const Change& change) {
  return held::safe_mode(change.host->st_mode) == held::safe_mode(change.pen->st_mode);
}

bool sides_agree(const Layer& layer, const Dir& upper, const Change& change) {
  if (!change.host || !change.pen) return !change.host && !change.pen;
  if (change.too_deep || change.changes_type()) return false;
  if (is_index(change.path)) {
    const std::string digest = digest_at(upper, change.path, change.pen);
    if (!digest.empty()) return digest == digest_at(layer.project, change.path, change.host);
  }
  return same_mode(change) && held::same_content(layer.project, change.path, upper, change.path);
}

bool user_changed(const Layer& layer, const Change& change, const Base& base) {
  if (!change.host) return base.state != State::absent && base.state != State::replacing;
  if (change.host_is_directory() && !change.pen_is_directory()) return !S_ISDIR(base.mode);
  const Base now = base_of(change.host);
  if (now.mode == base.mode && now.stamp == base.stamp &&
      (now.ctime == base.ctime || now.ctime == 0 || base.ctime == 0)) {
    return false;
  }
  return base.digest.empty() || base.digest != digest_at(layer.project, change.path, change.host);
}

// Of a path that the user changed: whether the pen's side holds nothing worth a conflict.
bool pen_yields(const Dir& upper, const Change& change, const Base& base) {
  if (change.host_is_directory() && change.pen_is_directory()) {
    return base.state == State::absent || base.mode == change.pen->st_mode;
  }
  if (change.host_is_directory() || change.pen_is_directory()) return false;
  const GitPath git = classify(change.path);
  return git.role == GitRole::scratch || tracks_remote(git) ||
         (!base.digest.empty() && base.digest == digest_at(upper, change.path, change.pen));
}

void clear_up_after_apply(const Layer& layer, Ledger& ledger) {
  std::set<std::string_view> directories;
  for (const auto& [path, base] : ledger.bases) directories.insert(path_parent(path));
  for (const std::string_view directory : directories) {
    layer.project.remove(path_join(directory, ledger.temporary));
  }
  // What was applied is about to leave the layer.
  held::sync_file_system(layer.project);
  ledger.temporary.clear();
}

// Takes a path that is no change out of the layer. Returns false for a directory that has to stay.
bool prune(const Layer& layer, const Dir& upper, const Change& change) {
  if (!change.pen_is_directory()) {
    layer.forget(change.path);
    return true;
  }
  if (!same_mode(change)) held::set_mode(upper, change.path, held::safe_mode(change.host->st_mode));
  const std::string name(path_name(change.path));
  return unlinkat(upper.subdir(path_parent(change.path)).fd(), name.c_str(), AT_REMOVEDIR) == 0;
}

}  // namespace

LaunchIndexes open_indexes(const Dir& project) {
  LaunchIndexes indexes;
  Strings directories{".git"};
  for (std::size_t i = 0; i < directories.size() && i < kMostIndexes; ++i) {
    const std::string directory = directories[i];
    Fd index = project.try_open(directory + "/index", O_RDONLY | O_NONBLOCK);
    struct stat status{};
    const bool found = index && fstat(index.get(), &status) == 0 && S_ISREG(status.st_mode);
    if (found) indexes.emplace(directory + "/index", std::move(index));
    const std::string below = found || i == 0 ? directory + "/modules" : directory;
    Fd modules = project.try_open(below, O_RDONLY | O_DIRECTORY);
    if (!modules) continue;
    for (const DirEntry& entry : Dir(std::move(modules), below).list()) {
      if (entry.type == FileType::directory) directories.push_back(path_join(below, entry.name));
    }
  }
  return indexes;
}

const Change* Survey::find(std::string_view path) const {
  const auto found = std::partition_point(changes.begin(), changes.end(),
                                          [&](const Change& other) { return other.path < path; });
  return found != changes.end() && found->path == path ? &*found : nullptr;
}

Survey survey(const Layer& layer, const LaunchIndexes& indexes) {
  const Ledger stored = Ledger::load(layer.home);
  Survey result{stored, {}};
  Ledger& ledger = result.ledger;
  if (!ledger.temporary.empty()) clear_up_after_apply(layer, ledger);

  std::vector<Change> found = walk(layer);
  BaseFinder finder(layer, found, stored.run_start, indexes);
  ledger.run_start = 0;
  ledger.bases.clear();
  for (const Change& change : found) {
    const auto known = stored.bases.find(change.path);
    ledger.bases[change.path] = known != stored.bases.end() ? known->second : finder.find(change);
  }

  const Dir upper = layer.upper();
  for (auto change = found.rbegin(); change != found.rend(); ++change) {
    Base& base = ledger.bases[change->path];
    const bool agree = sides_agree(layer, upper, *change);
    change->conflict = !agree && user_changed(layer, *change, base);
    if (!agree && (change->too_deep || !change->conflict || !pen_yields(upper, *change, base))) {
      result.changes.push_back(std::move(*change));
    } else if (prune(layer, upper, *change)) {
      ledger.bases.erase(change->path);
    } else {
      base = base_of(change->host);
    }
  }
  std::reverse(result.changes.begin(), result.changes.end());
  if (ledger != stored) ledger.save(layer.home);
  return result;
}

std::string digest_of(std::string_view content, mode_t mode) {
  return strf("{:x}:{}:{:o}", fnv1a(content), content.size(), mode);
}

}  // namespace agentpen::overlay
