#include "launcher/project/overlay/walk.h"

#include <algorithm>
#include <climits>

#include "launcher/base/path.h"

namespace agentpen::overlay {
namespace {

constexpr std::size_t kLongestDirectory = PATH_MAX - NAME_MAX - 2;

void add_entries(const Layer& layer, const Change& directory, std::vector<Change>& found) {
  const auto below =
      directory.host_is_directory() ? layer.project.find_subdir(directory.path) : std::nullopt;
  if (!directory.pen_is_directory()) {
    if (!below) return;
    for (const DirEntry& entry : below->list()) {
      found.push_back({path_join(directory.path, entry.name), below->stat(entry.name), {}});
    }
    return;
  }
  layer.make_transparent(directory.path);
  const Dir above = layer.upper().subdir(directory.path);
  for (const DirEntry& entry : above.list()) {
    Change change{path_join(directory.path, entry.name), {}, above.stat(entry.name)};
    if (below) change.host = below->stat(entry.name);
    if (change.pen && is_deletion(*change.pen)) change.pen.reset();
    found.push_back(std::move(change));
  }
}

}  // namespace

std::vector<Change> walk(const Layer& layer) {
  std::vector<Change> found;
  add_entries(layer, {"", layer.project.stat(""), layer.upper().stat("")}, found);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i].host_is_directory() && !found[i].pen_is_directory()) continue;
    found[i].too_deep = found[i].path.size() > kLongestDirectory;
    if (!found[i].too_deep) add_entries(layer, Change(found[i]), found);
  }
  std::sort(found.begin(), found.end(),
            [](const Change& a, const Change& b) { return a.path < b.path; });
  return found;
}

}  // namespace agentpen::overlay
