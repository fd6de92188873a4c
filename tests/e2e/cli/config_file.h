// Where the tests write the user's config.
#pragma once

namespace agentpen::test {

inline constexpr const char* kConfigFile = "~/.config/agentpen/config.toml";

}  // namespace agentpen::test
