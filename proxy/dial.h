// Connects to an origin. A name is resolved once, and the addresses that were checked are dialled.
#pragma once

#include "proxy/context.h"

namespace agentpen::proxy {

using SocketMaker = std::function<Fd(int family)>;

struct Dialled {
  Fd socket;  // invalid on failure, and then the verdict and the detail say why
  Verdict verdict = Verdict::allowed;
  std::string detail{};
  std::string address{};
  std::string early{};  // what the origin said, behind the upstream proxy's reply

  // Puts the outcome in the event, and says whether there is a connection.
  bool record(Event& event) const;
};

// Dials only addresses whose scope is at most `widest`, through the upstream proxy if there is one.
Task<Dialled> dial_name(Context& context, std::string name, std::uint16_t port, Scope widest);

// Tries the addresses in turn, each with a head start over the next, so that a dead one stalls
// nothing (RFC 8305). `make_socket` may be null or empty.
Task<Dialled> dial_addresses(Context& context, std::vector<Address> addresses, std::uint16_t port,
                             const SocketMaker* make_socket = nullptr);

}  // namespace agentpen::proxy
