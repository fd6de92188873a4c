// --host-port and --publish.
//
// pasta joins 127.0.0.1 only to 127.0.0.1, and reports no bytes. So it carries the IPv4 side of a
// --host-port whose server is known to listen there, and the gate's relay, which tries both
// loopback addresses, carries the rest. Where the pen's server will listen is never known.
#pragma once

#include <vector>

#include "launcher/network/plan.h"

namespace agentpen::network {

// Adds the policy's and the request's ports to a plan that has its pasta, log and broker.
void plan_ports(const Policy& policy, NetworkPlan& plan);

// Listens on the host's 127.0.0.1 and ::1. If the port is taken on either it throws, or for an
// automatic origin says so and gives nothing.
std::vector<Fd> listen_on_host(const Given<PublishedPort>& port, const Request& request);

}  // namespace agentpen::network
