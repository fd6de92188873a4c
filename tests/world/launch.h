// Starting commands as alice or as root. The test program runs as alice, and holds the world's
// capabilities in its permitted set until it needs them.
#pragma once

#include <array>

#include "tests/world/world.h"

namespace agentpen::test {

// Turns the calling thread's capabilities on for a scope.
class Privileged {
 public:
  Privileged();
  Privileged(const Privileged&) = delete;
  Privileged& operator=(const Privileged&) = delete;
  ~Privileged();
};

void enter_network(Net net);

// The command leads a new session. A terminal as its input becomes its controlling terminal.
Child launch(const Strings& argv, const How& how, const std::array<int, 3>& streams);

// Kills the command's process group, unless it was waited for.
void kill_group(const Child& child);

}  // namespace agentpen::test
