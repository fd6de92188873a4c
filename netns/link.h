// Links, addresses and routes, through libnl.
#pragma once

#include "netns/netns.h"

namespace agentpen::netns {

void configure_links(const Spec& spec);

}  // namespace agentpen::netns
