// Where symlinks lead from an agent's settings on the host into a project, which pens can write.
#pragma once

#include <optional>

#include "launcher/policy/policy.h"

namespace agentpen::agent {

// Where an agent's state directory is in the project, as in a dotfiles repository, masks all in it
// but the settings.
void hide_history_in_project(Policy& policy);

// What any agent's settings lead to in this project, relative to it; "" for the whole of it.
Strings linked_settings(const Policy& policy);

// A symlink on the way that lies in the project of an earlier agent's pen, and leads out of it.
std::optional<Link> link_out_of_a_project(const Policy& policy, const Resolved& found);

}  // namespace agentpen::agent
