// The files in a project that agents act on without asking.
#pragma once

#include "launcher/policy/policy.h"

namespace agentpen::agent {

// Each is a file or a tree, relative to any directory of the project.
struct ProjectFiles {
  Strings run_unasked;
  Strings kept;  // the same, but an agent also saves the user's answers there
};

// Those of every agent, whichever one runs.
ProjectFiles project_files(const Policy& policy);

}  // namespace agentpen::agent
