// Says what the changes inside a git directory amount to: which refs moved, by which commits.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/project/held/patch.h"
#include "launcher/project/overlay/walk.h"

namespace agentpen::overlay {

// A ref's name, and its object id or "ref: NAME".
using Refs = std::map<std::string, std::string>;
Refs parse_packed_refs(std::string_view text);
bool is_object_id(std::string_view text);

// `changes` are the plain data of any number of git directories.
void note_commits(const Layer& layer, const std::vector<const Change*>& changes,
                  const std::string& git, held::Patch& patch);

}  // namespace agentpen::overlay
