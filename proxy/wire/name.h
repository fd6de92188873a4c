// Host names. Their bytes are validated here, once; what is matched is then what is resolved.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace agentpen::proxy {

// Lower case and without a trailing dot. Gives nothing unless the text is at most 253 bytes, in
// labels of 1 to 63 letters, digits, hyphens and underscores, and is not an address.
std::optional<std::string> canonical_name(std::string_view text);

// Whether the last label is a decimal or hexadecimal number. Every spelling that inet_aton takes
// ends so ("127.1", "0x7f000001", "2130706433"), and no top-level domain does.
bool ends_in_number(std::string_view name);

// Whether `name` is `domain` or lies below it, by whole labels.
bool is_in_domain(std::string_view name, std::string_view domain);

// "localhost", the names below it, and its aliases in distributions' hosts files.
bool is_loopback_name(std::string_view name);

}  // namespace agentpen::proxy
