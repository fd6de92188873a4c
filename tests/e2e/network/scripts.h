// What the network tests share: their servers and probes, and a look at the host's processes.
#pragma once

#include "tests/world/world.h"

namespace agentpen::test {

// The command line of one of peers.py's roles.
inline std::string peer(std::string_view arguments) {
  return strf("python3 -I -S {}/tests/e2e/network/peers.py {}", kSource, arguments);
}

// For a pen that goes on when the test sends it a line.
inline constexpr const char* kPause = "echo waiting; read line; ";

}  // namespace agentpen::test
