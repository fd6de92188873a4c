// A pen can leave files and directories with mode 000. Changing their modes to get at them would
// lose the real ones in a crash, so they are read from a user namespace instead, in which the user
// has CAP_DAC_OVERRIDE over their own files and over nothing else.
#pragma once

#include <functional>
#include <string>

namespace agentpen::held {

// Runs `body` in a child process that modes do not stop. Gives its result, or throws its Error.
std::string as_owner(const std::function<std::string()>& body);

}  // namespace agentpen::held
