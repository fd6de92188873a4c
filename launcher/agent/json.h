// JSON that a pen may have written.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>

namespace agentpen::agent {

// Some agents apply the rules in an object in their order.
using Json = nlohmann::ordered_json;

// Gives nothing unless the text is an object of moderate depth and width. Comments and trailing
// commas are accepted, as in the settings of some agents.
std::optional<Json> parse_object(std::string_view text);

}  // namespace agentpen::agent
