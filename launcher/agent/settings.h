// Which of the host's files an agent gets as its settings, and how.
#pragma once

#include <string>
#include <vector>

#include "launcher/agent/mirror.h"
#include "launcher/policy/policy.h"

namespace agentpen::agent {

// One file or tree under its three names.
struct Setting {
  std::string host;
  std::string pen;
  std::string stored;  // below the store's files/

  Setting below(std::string_view name) const;
};

// Lists the files to copy, following symlinks. What is too big to look through at each launch is
// mounted read-only instead, less the files that hold one of `keys`.
void add_setting(Policy& policy, const Origin& origin, const Setting& setting, const Strings& keys,
                 std::vector<Copy>& copies);

}  // namespace agentpen::agent
