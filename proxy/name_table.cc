#include "proxy/name_table.h"

#include "proxy/bounds.h"
#include "proxy/gate.h"

namespace agentpen::proxy {
namespace {

constexpr std::uint32_t kSharedAddress = kGateNetwork + 2;
constexpr std::uint32_t kFirstNameAddress = kGateNetwork + 257;
constexpr std::uint32_t kBroadcastAddress = kGateNetwork + (1U << (32 - kGatePrefixLength)) - 1;

}  // namespace

std::uint32_t NameTable::address_of(const std::string& name, bool listed) {
  if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
  const auto address = static_cast<std::uint32_t>(kFirstNameAddress + names_.size());
  if (address == kBroadcastAddress || (!listed && unlisted_ == kMaxNames)) return kSharedAddress;
  if (!listed) ++unlisted_;
  names_.push_back(&addresses_.emplace(name, address).first->first);
  return address;
}

std::string NameTable::name_at(std::uint32_t address) const {
  const std::uint32_t index = address - kFirstNameAddress;
  return index < names_.size() ? *names_[index] : std::string();
}

}  // namespace agentpen::proxy
