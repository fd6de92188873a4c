#include "launcher/project/overlay/commits.h"

#include <fcntl.h>

#include <set>

#include "launcher/base/error.h"
#include "launcher/base/path.h"
#include "launcher/project/overlay/git_paths.h"

namespace agentpen::overlay {
namespace {

constexpr std::size_t kMostRefsShown = 40;
constexpr std::size_t kMostCommitsShown = 100;
constexpr std::size_t kMostRepositoriesRead = 8;
constexpr off_t kLargestRefFile = off_t{64} << 20U;

struct Repository {
  std::string directory;
  std::map<std::string, const Change*, std::less<>> changes;  // by name within the directory
};

std::string read_ref_file(const Dir& root, const std::string& path) {
  // A ref may name what no file can be called.
  const auto status = root.try_open(path, O_PATH) ? root.stat(path) : std::nullopt;
  const off_t limit = path_name(path) == "packed-refs" ? kLargestRefFile : 4096;
  if (!status || status->st_size > limit) return {};
  return std::string(trim(root.read(path, SIZE_MAX).value_or("")));
}

// The refs of the project, or of the pen if `upper` is given.
class RefReader {
 public:
  RefReader(const Repository& repository, const Dir& project, const Dir* upper)
      : repository_(repository),
        project_(project),
        upper_(upper),
        packed_(parse_packed_refs(file("packed-refs"))) {}

  const Refs& packed() const { return packed_; }
  std::string value(const std::string& name) const {
    std::string loose = file(name);
    const auto found = packed_.find(name);
    return loose.empty() && found != packed_.end() ? found->second : loose;
  }
  std::string head() const {
    const std::string head = value("HEAD");
    return head.starts_with("ref: refs/") ? value(path_normalize(head.substr(5))) : head;
  }

 private:
  std::string file(std::string_view name) const {
    const bool changed = upper_ != nullptr && repository_.changes.contains(name);
    return read_ref_file(changed ? *upper_ : project_, path_join(repository_.directory, name));
  }

  const Repository& repository_;
  const Dir& project_;
  const Dir* upper_;
  Refs packed_;
};

std::string abbreviate(const std::string& value) {
  if (value.starts_with("ref: ")) return value.substr(5, 200);
  return value.empty() ? "(none)" : value.substr(0, 12);
}

// Notes each ref that differs, and gives the revisions that select the new commits.
Strings note_refs(const Layer& layer, const Repository& repository, held::Patch& patch) {
  const Dir upper = layer.upper();
  const RefReader host(repository, layer.project, nullptr);
  const RefReader pen(repository, layer.project, &upper);
  std::set<std::string> names;
  for (const auto& [name, change] : repository.changes) {
    if (name != "packed-refs") {
      if (classify(change->path).role == GitRole::ref) names.insert(name);
      continue;
    }
    for (const auto& [packed, id] : host.packed()) names.insert(packed);
    for (const auto& [packed, id] : pen.packed()) names.insert(packed);
  }
  Strings revisions;
  std::size_t moved = 0;
  for (const std::string& name : names) {
    const std::string before = host.value(name);
    const std::string after = pen.value(name);
    if (before == after) continue;
    if (is_object_id(before)) revisions.push_back("^" + before);
    if (is_object_id(after)) revisions.push_back(after);
    if (++moved > kMostRefsShown) continue;
    patch.note(repository.directory,
               strf("{} {} -> {}", name, abbreviate(before), abbreviate(after)));
  }
  if (moved > kMostRefsShown) {
    patch.note(repository.directory, "and " + count_of(moved - kMostRefsShown, "more ref"));
  }
  if (moved > 0 && is_object_id(host.head())) revisions.push_back("^" + host.head());
  return revisions;
}

// git is given the pen's loose objects and packs one by one. So it meets no FIFO, no symlink, and
// no list of alternates of the pen's.
void lend_objects(const Layer& layer, const Repository& repository, const Dir& scratch) {
  const std::string upper = layer.upper().path();
  for (const auto& [name, change] : repository.changes) {
    const bool usable = name.starts_with("objects/pack/")
                            ? name.ends_with(".pack") || name.ends_with(".idx")
                            : name.starts_with("objects/") && path_parent(name).size() == 10;
    if (!usable || !change->pen || !S_ISREG(change->pen->st_mode)) continue;
    if (path_parent(path_parent(name)) != "objects") continue;
    scratch.make_subdirs(path_parent(name));
    scratch.symlink(path_join(upper, change->path), name);
  }
  if (const auto objects = layer.project.find_subdir(path_join(repository.directory, "objects"))) {
    scratch.symlink(objects->path(), "project");
    scratch.make_subdirs("objects/info")
        .write_atomic("alternates", "../project\n", 0600, Dir::Sync::no);
  }
}

void note_log(const Layer& layer, const Repository& repository, const Strings& revisions,
              const std::string& git, held::Patch& patch) {
  try {
    const held::ScratchGit scratch(git, layer.home, revisions.front().size() >= 64);
    lend_objects(layer, repository, scratch.directory());
    const std::string log =
        scratch.run({"rev-list", "--ignore-missing", "--format=%h %<(100,trunc)%s",
                     strf("--max-count={}", kMostCommitsShown + 1), "--stdin"},
                    join(revisions, "\n") + '\n');
    // Each commit takes two lines, of which the first only has its id.
    const Strings lines = split(log, '\n');
    for (std::size_t i = 1; i < lines.size(); i += 2) {
      patch.note(repository.directory, i / 2 < kMostCommitsShown ? strf("commit {}", trim(lines[i]))
                                                                 : "and more commits");
    }
  } catch (const Error& error) {
    patch.note(repository.directory, strf("the commits cannot be read: {}", error.what()));
  }
}

void note_the_rest(const Repository& repository, held::Patch& patch) {
  std::size_t rewritten = 0;
  std::size_t removed = 0;
  for (const auto& [name, change] : repository.changes) {
    const GitRole role = classify(change->path).role;
    if (role == GitRole::object && change->host && !change->host_is_directory()) {
      ++(change->pen ? rewritten : removed);
    }
  }
  std::string text = count_of(repository.changes.size(), "change") + " to git's own data";
  if (repository.changes.contains("index")) text += ", the index among them";
  if (removed > 0) text += strf("; {} removed", count_of(removed, "object file"));
  if (rewritten > 0) text += strf("; {} REWRITTEN", count_of(rewritten, "object file"));
  patch.note(repository.directory, text);
}

}  // namespace

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Refs parse_packed_refs(std::string_view text) {
  Refs refs;
  for (const std::string& line : split(text, '\n')) {
    const std::size_t space = line.find(' ');
    if (space == std::string::npos || !is_object_id(line.substr(0, space))) continue;
    const std::string name = line.substr(space + 1);
    if (name.starts_with("refs/") && name.size() <= 255 && name == path_normalize(name)) {
      refs[name] = line.substr(0, space);
    }
  }
  return refs;
}

void note_commits(const Layer& layer, const std::vector<const Change*>& changes,
                  const std::string& git, held::Patch& patch) {
  std::map<std::string_view, Repository> repositories;
  for (const Change* change : changes) {
    const GitPath path = classify(change->path);
    repositories[path.directory].changes.emplace(path.name, change);
  }
  std::size_t read = 0;
  for (auto& [directory, repository] : repositories) {
    repository.directory = directory;
    const Strings revisions = note_refs(layer, repository, patch);
    if (!revisions.empty() && ++read <= kMostRepositoriesRead) {
      note_log(layer, repository, revisions, git, patch);
    }
    note_the_rest(repository, patch);
  }
}

}  // namespace agentpen::overlay
