// Works out what the layer changes, and which of those paths the user has changed too.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/project/overlay/ledger.h"
#include "launcher/project/overlay/walk.h"

namespace agentpen::overlay {

// The project's git indexes as they were at launch, by path. git replaces an index by rename, so an
// open descriptor keeps the old one without a copy.
using LaunchIndexes = std::map<std::string, Fd>;
LaunchIndexes open_indexes(const Dir& project);

struct Survey {
  Ledger ledger;
  std::vector<Change> changes;  // sorted by path, so a directory comes before its entries

  const Change* find(std::string_view path) const;
};

// Also records the bases of a run that has ended, clears up after an interrupted apply, and takes
// out of the layer whatever the project has anyway, so that the user's later edits show in the next
// pen. Every step can be repeated. Call it through held::as_owner.
Survey survey(const Layer& layer, const LaunchIndexes& indexes = {});

// A Base's digest. It tells the user's edits apart, and is no defence against a forger.
std::string digest_of(std::string_view content, mode_t mode);

}  // namespace agentpen::overlay
