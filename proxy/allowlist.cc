#include "proxy/allowlist.h"

#include "proxy/wire/name.h"

namespace agentpen::proxy {
namespace {

constexpr unsigned kAllowed = 1;
constexpr unsigned kDenied = 2;
constexpr unsigned kMayBePrivate = 4;
constexpr unsigned kPortNamed = 8;

}  // namespace

void Allowlist::allow(const Rule& rule, bool may_be_private) {
  const std::lock_guard lock(mutex_);
  Ports& ports = (rule.wildcard ? wildcards_ : names_)[rule.host];
  ports[0] |= kAllowed;
  ports[rule.port != 0 ? rule.port : kTlsPort] |=
      kAllowed | (may_be_private ? kMayBePrivate : 0) | (rule.port != 0 ? kPortNamed : 0);
}

void Allowlist::deny(const Rule& rule) {
  const std::lock_guard lock(mutex_);
  (rule.wildcard ? wildcards_ : names_)[rule.host][rule.port] |= kDenied;
}

unsigned Allowlist::flags_in(const Table& table, std::string_view host, std::uint16_t port) {
  const auto entry = table.find(std::string(host));
  if (entry == table.end()) return 0;
  const auto at = [&ports = entry->second](std::uint16_t key) {
    const auto found = ports.find(key);
    return found == ports.end() ? 0 : found->second;
  };
  return at(port) | (at(0) & kDenied);
}

Judgement Allowlist::judge(std::string_view name, std::uint16_t port) const {
  if (is_loopback_name(name)) return {Verdict::forbidden_address};
  const std::lock_guard lock(mutex_);
  const unsigned exact = flags_in(names_, name, port);
  unsigned flags = exact;
  for (auto dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
    flags |= flags_in(wildcards_, name.substr(dot + 1), port);
  }
  if ((flags & kDenied) != 0) return {Verdict::denied};
  if ((flags & kAllowed) == 0) return {audit_ ? Verdict::audited : Verdict::not_listed};
  return {Verdict::allowed, (flags & kMayBePrivate) != 0, (exact & kAllowed) != 0,
          (flags & kPortNamed) != 0};
}

}  // namespace agentpen::proxy
