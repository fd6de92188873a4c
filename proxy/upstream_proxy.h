// A corporate proxy, through which the gate tunnels what its own policy has allowed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "launcher/base/text.h"

namespace agentpen::proxy {

struct UpstreamProxy {
  std::string host;
  std::uint16_t port = 0;
  std::string authorization;  // the value of Proxy-Authorization, or empty. A secret.
  Strings exceptions;         // the entries of NO_PROXY

  // Whether NO_PROXY says to dial this name directly.
  bool bypasses(std::string_view name, std::uint16_t name_port) const;
  std::string connect_request(std::string_view name, std::uint16_t name_port) const;
};

// Takes "[http://][user:password@]host[:port]". The Error that it throws never holds the password.
UpstreamProxy parse_upstream_proxy(std::string_view url, std::string_view no_proxy);

// "http://host:port", with no user or password.
std::string to_string(const UpstreamProxy& proxy);

}  // namespace agentpen::proxy
