// One run, from the clone to the exit status.
#pragma once

#include <span>

#include "launcher/supervisor/launch.h"

namespace agentpen::supervisor {

// `arguments` is agentpen's own argv, which is wiped from the pen's init.
int run(const Policy& policy, Launch& launch, std::span<char*> arguments);

}  // namespace agentpen::supervisor
