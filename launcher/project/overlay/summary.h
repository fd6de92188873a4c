// Held changes in a few words.
#pragma once

#include <string>
#include <vector>

#include "launcher/project/overlay/survey.h"

namespace agentpen::overlay {

// Leaves out each directory that was added or deleted along with something in it.
std::vector<const Change*> without_containers(const std::vector<const Change*>& changes);

// "2 changed files, 1 new file and changes in .git", then any conflict; "" for no change.
std::string summarize(const Survey& survey);

}  // namespace agentpen::overlay
