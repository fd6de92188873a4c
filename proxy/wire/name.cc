#include "proxy/wire/name.h"

#include "launcher/base/text.h"

namespace agentpen::proxy {

std::optional<std::string> canonical_name(std::string_view text) {
  constexpr std::size_t kMaxName = 253;
  constexpr std::size_t kMaxLabel = 63;
  if (text.ends_with('.')) text.remove_suffix(1);
  if (text.size() > kMaxName) return std::nullopt;
  std::string name = to_lower(text);
  std::size_t label = 0;
  for (const char c : name) {
    if (c == '.') {
      if (label == 0) return std::nullopt;
      label = 0;
      continue;
    }
    const bool plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
    if (!plain || ++label > kMaxLabel) return std::nullopt;
  }
  if (label == 0 || ends_in_number(name)) return std::nullopt;
  return name;
}

bool ends_in_number(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('.') + 1);
  if (last.starts_with("0x")) return last.find_first_not_of("0123456789abcdef", 2) == last.npos;
  return !last.empty() && last.find_first_not_of("0123456789") == last.npos;
}

bool is_in_domain(std::string_view name, std::string_view domain) {
  return name.ends_with(domain) &&
         (name.size() == domain.size() || name[name.size() - domain.size() - 1] == '.');
}

bool is_loopback_name(std::string_view name) {
  return is_in_domain(name, "localhost") || name == "localhost.localdomain" ||
         name == "ip6-localhost" || name == "ip6-loopback" || name == "localhost4" ||
         name == "localhost6";
}

}  // namespace agentpen::proxy
