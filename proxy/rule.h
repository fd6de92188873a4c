// What --allow, --allow-private, --deny and --grant take: a name or a wildcard, and perhaps a port.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace agentpen::proxy {

inline constexpr std::uint16_t kHttpPort = 80;
inline constexpr std::uint16_t kTlsPort = 443;

struct Rule {
  std::string host;        // lower case, with no "*." and no trailing dot
  bool wildcard = false;   // names below `host` at any depth, and not `host` itself
  std::uint16_t port = 0;  // 0 where none was given: TLS on 443 to allow, and every port to deny

  bool operator==(const Rule&) const = default;
};

// Takes "host", "*.host", either with ":port", or a pasted URL. Capitals, surrounding spaces and a
// trailing dot are normalised. Throws an Error that says what is wrong and what to write instead.
Rule parse_rule(std::string_view text);

// As parse_rule, but "*.com" is accepted, since a wide refusal harms nobody.
Rule parse_deny_rule(std::string_view text);

// The spelling that parse_rule reads back.
std::string to_string(const Rule& rule);

// The narrowest rule that allows `name` on `port`; port 0 stands for a look-up.
Rule rule_for(std::string_view name, std::uint16_t port);

// A sentence for the user, if the rule covers names that anyone can register, as *.github.io does.
std::optional<std::string> shared_suffix_warning(const Rule& rule);

}  // namespace agentpen::proxy
