// What /proc/net says about the host.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "launcher/policy/facts.h"
#include "netns/netns.h"

namespace agentpen::network {

// What --net open leaves closed: the loopback, link-local, metadata and multicast ranges, and the
// host's own addresses.
std::vector<netns::Prefix> closed_when_open(const Facts& facts);

// The interface of the IPv6 default route, if pasta can use it; otherwise "".
std::string ipv6_interface(const Facts& facts);

// The host's IPv4 routes, of every table, as "ADDRESS/LENGTH". None lies within another.
Strings ipv4_routes(const Facts& facts);

// Whether a TCP server is listening on 127.0.0.1 or 0.0.0.0.
bool listens_on_ipv4_loopback(const Facts& facts, std::uint16_t port);

}  // namespace agentpen::network
