// Loads the system call filters. What they allow is in tables.cc.
#pragma once

namespace agentpen::seccomp {

struct Spec {
  bool allow_ptrace = false;
  bool allow_nested = false;
};

// Filters this process and all that it starts. no_new_privs must be set already.
void confine_pen(const Spec& spec);

// Sets no_new_privs and filters this process. It can still start threads, but can no longer fork,
// execute, trace, mount, set up a ring, or make, rename or change the mode of a directory entry
// other than by `open`, `bind` and `unlink`.
void confine_supervisor();

}  // namespace agentpen::seccomp
