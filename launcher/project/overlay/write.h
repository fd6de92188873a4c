// Carries changes out in the project. Each step is atomic or can be repeated, and the layer keeps
// its copy until a later survey finds the same in the project, so a crash loses nothing.
#pragma once

#include <string>
#include <vector>

#include "launcher/project/overlay/survey.h"

namespace agentpen::overlay {

struct Write {
  const Change* change;
  const std::string* content = nullptr;  // in place of the pen's
};

// `writes` are sorted by path, and include each missing directory above them.
void write_changes(const Layer& layer, Ledger& ledger, const std::vector<Write>& writes);

}  // namespace agentpen::overlay
