#include "proxy/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

namespace agentpen::proxy {
namespace {

constexpr std::size_t kIpv4Offset = 12;

struct Ipv4Range {
  std::array<std::uint8_t, 4> prefix;
  int bits;
  Scope scope;
};

// The first match counts. The documentation ranges are not here, nor is 198.18/15, from which
// some VPN clients give out addresses for public names.
constexpr std::array kIpv4Ranges = std::to_array<Ipv4Range>({
    {{0}, 8, Scope::forbidden},                    // this host
    {{127}, 8, Scope::forbidden},                  // loopback
    {{169, 254}, 16, Scope::forbidden},            // link-local, and most clouds' metadata
    {{192, 0, 0}, 24, Scope::forbidden},           // protocol assignments
    {{224}, 3, Scope::forbidden},                  // multicast, reserved, broadcast
    {{100, 100, 100, 200}, 32, Scope::forbidden},  // Alibaba's metadata
    {{168, 63, 129, 16}, 32, Scope::forbidden},    // Azure's host agent
    {{10}, 8, Scope::private_range},
    {{100, 64}, 10, Scope::private_range},
    {{172, 16}, 12, Scope::private_range},
    {{192, 168}, 16, Scope::private_range},
});

struct Ipv6Range {
  std::array<std::uint8_t, 16> prefix;
  int bits;
  Scope scope;
  std::size_t ipv4_at = 0;  // where an IPv4 address is embedded, if one is
};

constexpr std::array kIpv6Ranges = std::to_array<Ipv6Range>({
    {{0, 0x64, 0xff, 0x9b}, 96, Scope::internet, kIpv4Offset},             // NAT64
    {{0, 0x64, 0xff, 0x9b, 0, 1}, 48, Scope::private_range, kIpv4Offset},  // a site's own NAT64
    {{0x20, 0x02}, 16, Scope::internet, 2},                                // 6to4
    {{0x20, 0x01, 0, 0}, 32, Scope::forbidden},     // Teredo, which hides an IPv4 address
    {{0x20}, 3, Scope::internet},                   // global unicast
    {{0xfd, 0, 0x0e, 0xc2}, 32, Scope::forbidden},  // Amazon's metadata
    {{0xfd, 0x20, 0, 0xce}, 32, Scope::forbidden},  // Google's metadata
    {{0xfc}, 7, Scope::private_range},              // unique local
    {{0xfe, 0xc0}, 10, Scope::private_range},       // site-local
});

bool has_prefix(const std::uint8_t* bytes, const std::uint8_t* prefix, int bits) {
  const int whole = bits / 8;
  return std::equal(prefix, prefix + whole, bytes) &&
         (bits % 8 == 0 || (bytes[whole] ^ prefix[whole]) >> (8 - bits % 8) == 0);
}

Address ipv4_at(const void* bytes) {
  Address address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
  std::memcpy(&address.bytes[kIpv4Offset], bytes, 4);
  return address;
}

// An ISATAP interface, under any prefix, ends in 5efe and an IPv4 address.
bool is_isatap(const Address& address) {
  const auto& b = address.bytes;
  return (b[8] & ~3U) == 0 && b[9] == 0 && b[10] == 0x5e && b[11] == 0xfe;
}

}  // namespace

Address Address::ipv4(std::uint32_t host_order) {
  const std::uint32_t network_order = htonl(host_order);
  return ipv4_at(&network_order);
}

std::optional<Address> Address::from(const sockaddr* address) {
  if (address == nullptr) return std::nullopt;
  if (address->sa_family == AF_INET) {
    return ipv4_at(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
  }
  if (address->sa_family != AF_INET6) return std::nullopt;
  Address result;
  std::memcpy(result.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr,
              result.bytes.size());
  return result;
}

std::optional<Address> Address::parse(const std::string& text) {
  Address address;
  if (inet_pton(AF_INET6, text.c_str(), address.bytes.data()) == 1) return address;
  if (inet_pton(AF_INET, text.c_str(), address.bytes.data()) == 1)
    return ipv4_at(address.bytes.data());
  return std::nullopt;
}

bool Address::is_ipv4() const { return *this == ipv4_at(&bytes[kIpv4Offset]); }

std::string Address::packed() const {
  return {bytes.begin() + (is_ipv4() ? kIpv4Offset : 0), bytes.end()};
}

std::string to_string(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(address.is_ipv4() ? AF_INET : AF_INET6, address.packed().data(), text.data(),
            text.size());
  return text.data();
}

bool is_loopback_host(const std::string& host) {
  const auto address = Address::parse(host);
  if (!address) return host == "localhost";
  return address->is_ipv4() ? address->bytes[kIpv4Offset] == 127 : address == Address::parse("::1");
}

Endpoint::Endpoint(const Address& address, std::uint16_t port) {
  if (address.is_ipv4()) {
    ipv4_ = {.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&ipv4_.sin_addr, &address.bytes[kIpv4Offset], sizeof ipv4_.sin_addr);
  } else {
    ipv6_ = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&ipv6_.sin6_addr, address.bytes.data(), sizeof ipv6_.sin6_addr);
  }
}

Scope classify(const Address& address, const std::vector<Address>& own) {
  if (std::find(own.begin(), own.end(), address) != own.end()) return Scope::forbidden;
  if (address.is_ipv4()) {
    for (const Ipv4Range& range : kIpv4Ranges) {
      if (has_prefix(&address.bytes[kIpv4Offset], range.prefix.data(), range.bits))
        return range.scope;
    }
    return Scope::internet;
  }
  for (const Ipv6Range& range : kIpv6Ranges) {
    if (!has_prefix(address.bytes.data(), range.prefix.data(), range.bits)) continue;
    const std::size_t at = range.ipv4_at == 0 && is_isatap(address) ? kIpv4Offset : range.ipv4_at;
    return at == 0 ? range.scope
                   : std::max(range.scope, classify(ipv4_at(&address.bytes[at]), own));
  }
  // Unspecified, loopback, IPv4-compatible, link-local, multicast, and all that is unassigned.
  return Scope::forbidden;
}

}  // namespace agentpen::proxy
