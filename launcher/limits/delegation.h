// Where this user can get a cgroup v2, found by reading alone.
#pragma once

#include "launcher/policy/policy.h"

namespace agentpen::limits {

inline constexpr const char* kCgroupRoot = "/sys/fs/cgroup";

struct Delegation {
  // Either a cgroup in which the user may make another, or how to call systemd for a scope.
  std::string directory{};
  Strings bus_command{};
  Strings controllers{};  // those that the new cgroup can have
  std::string how{};      // where it comes from, or with no controllers why there is none
};

Delegation find_delegation(const Policy& policy);

// A process's cgroup v2 directory, from the text of /proc/PID/cgroup; "" if it cannot be seen.
std::string cgroup_directory(std::string_view membership);

}  // namespace agentpen::limits
