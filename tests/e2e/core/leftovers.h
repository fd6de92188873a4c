// What a pen must not leave running.
#pragma once

#include "tests/world/world.h"

namespace agentpen::test {

// The processes of any pen that are still alive.
inline std::string leftovers() {
  return World::sh("ps -eo stat=,comm= | grep -v '^Z' | grep -E ' (agentpen|pasta|passt|sleep)'")
      .out;
}

}  // namespace agentpen::test
