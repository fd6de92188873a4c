// Starting a process in new namespaces, and giving up the power that comes with them.
#pragma once

#include <functional>

#include "launcher/base/process.h"
#include "launcher/policy/facts.h"

namespace agentpen::pen {

// Runs `body` as PID 1 of new user, mount, PID, IPC and UTS namespaces. This process must
// have no threads. The C library does not know of the child, so `body` may fork but not use
// threads.
Child clone_into_namespaces(const User& user, const std::function<int()>& body);

// The child's first step. Ties its life to its parent's, keeps the user's ids, and cuts the mounts
// off from the host's.
void take_up_namespaces(const User& user);

void create_network_namespace(const User& user);
void forbid_nested_user_namespaces();

// Drops every capability for good, and sets no_new_privs.
void drop_privileges();

}  // namespace agentpen::pen
