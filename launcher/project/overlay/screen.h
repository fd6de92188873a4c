// Which of the overlay's changes stay held until the user names them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "launcher/policy/policy.h"
#include "launcher/project/overlay/survey.h"

namespace agentpen::overlay {

struct Hold {
  std::string reason;
  std::optional<std::string> safe_content{};  // of a git config: what may be applied all the same
};
using Holds = std::map<std::string, Hold, std::less<>>;

Holds screen(const Policy& policy, const Layer& layer, const Survey& survey);

// Whether the project has something here that a pen was not shown.
bool is_masked(const Ledger& ledger, const Change& change);

}  // namespace agentpen::overlay
