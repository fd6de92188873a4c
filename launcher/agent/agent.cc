#include "launcher/agent/agent.h"

#include <algorithm>

#include "launcher/agent/preset.h"
#include "launcher/base/error.h"
#include "launcher/base/path.h"

namespace agentpen::agent {

AgentPlan add_agent(Policy& policy) {
  const Request& request = policy.request;
  const std::string name = request.agent.value_or(
      policy.command.empty() ? "" : std::string(path_name(policy.command[0])));
  const Strings known = names(request);
  if (std::ranges::find(known, name) == known.end()) {
    if (request.agent) throw Error(strf("there is no agent named {}", escape(name)));
    return {};
  }
  if (request.broker && request.broker->value) throw Error("--broker is not available yet");
  const Preset preset(name, request, policy.user);
  for (const auto& rule : preset[Field::allow]) policy.allow.push_back(rule);
  policy.quiet_hosts = preset.values(Field::quiet);
  for (const auto& variable : preset[Field::env]) {
    policy.forward_variable(variable.value, variable.origin);
  }
  for (const Field field : {Field::args, Field::no_sandbox_args}) {
    const Strings words = preset.values(field);
    policy.command.insert(policy.command.begin() + 1, words.begin(), words.end());
  }
  return {.name = name};
}

}  // namespace agentpen::agent
