// Judges names. A judgement costs one hash look-up for each label, however many rules there are.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "proxy/event.h"
#include "proxy/rule.h"

namespace agentpen::proxy {

struct Judgement {
  Verdict verdict = Verdict::not_listed;
  bool may_be_private = false;  // the name may resolve to a private range
  bool exact = false;           // by a rule without a wildcard
  bool port_named = false;      // by a rule that spells out the port

  bool passes() const { return verdict == Verdict::allowed || verdict == Verdict::audited; }
};

// It may be used from several threads.
class Allowlist {
 public:
  explicit Allowlist(bool audit = false) : audit_(audit) {}

  void allow(const Rule& rule, bool may_be_private = false);
  void deny(const Rule& rule);

  // `name` is canonical. Port 0 asks about a look-up, which passes if a rule opens any port.
  Judgement judge(std::string_view name, std::uint16_t port) const;

 private:
  // The flags for each port. Port 0 holds what applies to a look-up, and a refusal of every port.
  using Ports = std::unordered_map<std::uint16_t, unsigned>;
  using Table = std::unordered_map<std::string, Ports>;

  static unsigned flags_in(const Table& table, std::string_view host, std::uint16_t port);

  bool audit_;
  mutable std::mutex mutex_;
  Table names_;
  Table wildcards_;
};

}  // namespace agentpen::proxy
