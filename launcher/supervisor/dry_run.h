// --dry-run: the plan, with where each grant came from. It names variables, never their values.
#pragma once

#include <string>

#include "launcher/supervisor/launch.h"

namespace agentpen::supervisor {

// As a table, or as JSON if the request says so.
std::string describe_launch(const Policy& policy, const Launch& launch);

}  // namespace agentpen::supervisor
