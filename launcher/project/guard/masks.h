// Which of a project's files are secrets.
#pragma once

#include <string_view>

#include "launcher/policy/policy.h"

namespace agentpen::guard {

// By its name alone: an environment file, or a file that is worth opening to look for a key.
bool may_be_secret(std::string_view name);
bool holds_private_key(std::string_view content);

// Those of the candidates that must be masked, free of symlinks and sorted.
Strings find_secrets(const Policy& policy, const Strings& candidates);

// A pen can put any name in the index. So a file that was masked once counts as tracked only when
// the index has its real content, which no pen that had it masked could know.
void remember_secrets(const User& user, const Strings& secrets);

// Those of the paths that are in their repository's index.
Strings tracked_among(const Policy& policy, const Strings& paths);

}  // namespace agentpen::guard
