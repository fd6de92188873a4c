// IP addresses, and which of them a pen's names may lead to.
#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace agentpen::proxy {

struct Address {
  // IPv4 is held in its IPv6-mapped form, so one address has one value.
  std::array<std::uint8_t, 16> bytes{};

  static Address ipv4(std::uint32_t host_order);
  // Gives nothing for other families.
  static std::optional<Address> from(const sockaddr* address);
  static std::optional<Address> parse(const std::string& text);

  bool is_ipv4() const;
  // 4 or 16 bytes, as in a DNS record.
  std::string packed() const;
  bool operator==(const Address&) const = default;
};

std::string to_string(const Address& address);

// Whether the host of a URL, a name or an address, is this machine's loopback.
bool is_loopback_host(const std::string& host);

// What connect() takes.
class Endpoint {
 public:
  Endpoint(const Address& address, std::uint16_t port);

  int family() const { return any_.sa_family; }
  const sockaddr* get() const { return &any_; }
  socklen_t size() const { return family() == AF_INET ? sizeof ipv4_ : sizeof ipv6_; }

 private:
  union {
    sockaddr any_;
    sockaddr_in ipv4_;
    sockaddr_in6 ipv6_{};
  };
};

// From the least trust needed to the most.
enum class Scope : std::uint8_t {
  internet,
  private_range,  // needs --allow-private
  forbidden,      // no rule leads here
};

// `own` are the host's addresses. An IPv6 address is no better than an IPv4 one embedded in it.
Scope classify(const Address& address, const std::vector<Address>& own);

}  // namespace agentpen::proxy
