// Where a host keeps what no pen may read unless the user names it.
#pragma once

#include <span>
#include <string_view>

namespace agentpen {

// A leading "~/.config", "~/.local/share" or the like also stands for the XDG directory.
std::span<const std::string_view> secret_paths();

// A variable that moves secrets. Its value is a list of paths, with ":" between them.
struct SecretVariable {
  std::string_view name;
  std::string_view below{};  // the secret's name in that directory, if it is not all secret
};
std::span<const SecretVariable> secret_variables();

}  // namespace agentpen
