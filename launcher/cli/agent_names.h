// The agents, and the keys of their tables, that the config reader accepts.
#pragma once

#include "launcher/base/text.h"

namespace agentpen::cli::agent {

inline Strings builtin_names() { return {"claude", "codex", "gemini", "opencode"}; }
inline Strings setting_keys() { return {"args", "allow", "env"}; }

}  // namespace agentpen::cli::agent
