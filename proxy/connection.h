// One connection from the pen: find the name it is for, judge that, dial it, and relay.
#pragma once

#include "proxy/context.h"

namespace agentpen::proxy {

// `address` and `port` are where the pen connected to, in host byte order. Port 443 is judged by
// the ClientHello, port 80 by the Host field, and any other by the name that the address stands
// for.
Task<> serve_connection(Context& context, Fd connection, std::uint32_t address, std::uint16_t port);

// A connection to a port that was granted by number. There is nothing to judge.
Task<> serve_port_relay(Context& context, Fd connection, const PortRelay& relay);

}  // namespace agentpen::proxy
