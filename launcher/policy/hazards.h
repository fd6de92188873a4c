// Grants that are allowed, though they let a pen act on the host.
#pragma once

#include "launcher/policy/policy.h"

namespace agentpen {

bool amounts_to_the_host(const Policy& policy, const Resolved& granted, Access access);

// For a project, such as a dotfiles repository, that holds what the host runs at login.
void warn_of_start_up_files(Policy& policy);

}  // namespace agentpen
