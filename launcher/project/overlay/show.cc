// The overlay's changes as --diff shows them.
#include "launcher/base/path.h"
#include "launcher/project/overlay/commits.h"
#include "launcher/project/overlay/git_paths.h"
#include "launcher/project/overlay/screen.h"
#include "launcher/project/overlay/settle.h"
#include "launcher/project/overlay/summary.h"

namespace agentpen::overlay {
namespace {

// A file of the user's that was masked, or that came after the run, may be a secret.
bool pen_saw(const Ledger& ledger, const Change& change) {
  if (!change.host || is_masked(ledger, change)) return false;
  const Base::State state = ledger.bases.at(change.path).state;
  return !change.conflict ||
         (state != Base::State::absent && (state != Base::State::unknown || change.pen));
}

}  // namespace

void show_changes(const Policy& policy, const Layer& layer, held::Selection& selection,
                  const std::string& git, held::Patch& patch) {
  const Survey found = survey(layer);
  const Holds holds = screen(policy, layer, found);
  const Dir upper = layer.upper();
  std::vector<const Change*> selected;
  for (const Change& change : found.changes) {
    if (!selection.covers(path_join(layer.project.path(), change.path))) continue;
    if (change.conflict) patch.note(change.path, "CONFLICT: you have changed it too");
    // A directory that others can write is worth a note even where it is not empty.
    if (!change.host && change.pen_is_directory() && (change.pen->st_mode & S_IWOTH) != 0) {
      patch.note(change.path, "a directory that every user can write");
    }
    selected.push_back(&change);
  }
  std::vector<const Change*> git_data;
  for (const Change* change : without_containers(selected)) {
    const std::string& path = change->path;
    const auto hold = holds.find(path);
    if (hold != holds.end()) patch.note(path, "held until named: " + hold->second.reason);
    if (change->too_deep) {
      patch.note(path, "nested too deeply to show or apply");
    } else if (hold == holds.end() && classify(path).role != GitRole::none) {
      git_data.push_back(change);
    } else if (const bool shows_host = pen_saw(found.ledger, *change); shows_host || change->pen) {
      patch.add(path, {shows_host ? &layer.project : nullptr, path},
                {change->pen ? &upper : nullptr, path});
    }
  }
  note_commits(layer, git_data, git, patch);
}

}  // namespace agentpen::overlay
