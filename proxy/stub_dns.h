// The pen's name server. An allowed name gets an address of the gate's and any other gets NXDOMAIN,
// at once. No question leaves the machine, except with --net open.
#pragma once

#include "proxy/context.h"

namespace agentpen::proxy {

Task<> serve_dns_datagrams(Context& context, Fd socket);
Task<> serve_dns_stream(Context& context, Fd connection);

}  // namespace agentpen::proxy
