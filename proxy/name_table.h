// The addresses that the stub DNS has given out. One address stands for one name for the whole
// run, so it tells where a connection that carries no name is meant to go.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace agentpen::proxy {

// Addresses are in host byte order.
class NameTable {
 public:
  // The pen can invent names under a wildcard without end, so after kMaxNames of them it gets an
  // address that stands for no name. That does not touch a name that is `listed` by itself.
  std::uint32_t address_of(const std::string& name, bool listed);
  // Empty if the address stands for no name.
  std::string name_at(std::uint32_t address) const;

 private:
  std::unordered_map<std::string, std::uint32_t> addresses_;
  std::vector<const std::string*> names_;  // the keys above, in the order of their addresses
  std::size_t unlisted_ = 0;
};

}  // namespace agentpen::proxy
