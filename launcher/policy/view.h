// The parts of a Policy that every pen has, in the order in which they are added.
#pragma once

#include "launcher/policy/policy.h"

namespace agentpen {

// The system, /dev, /proc, the private directories and /etc. For --blacklist, the rest of the host.
void add_system(Policy& policy);
void add_etc(Policy& policy);
void add_base_environment(Policy& policy);

// The project, --mount and --mount-rw. Throws for a grant that cannot be given.
void add_grants(Policy& policy);

// What overrides the presets: --env, --unsetenv and --hide.
void add_variable_changes(Policy& policy);
void add_hidden_paths(Policy& policy);

// Last: masks the secrets and the host's sockets that some mount still shows.
void mask_what_remains(Policy& policy);

}  // namespace agentpen
