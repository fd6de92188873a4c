// Where a host keeps what no pen may read unless the user names it.
#pragma once

#include <span>
#include <string_view>

namespace agentpen {

// A leading "~/.config", "~/.local/share" or "~/.local/state" also stands for the XDG directory.
std::span<const std::string_view> secret_paths();

}  // namespace agentpen
