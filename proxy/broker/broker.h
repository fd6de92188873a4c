// Keeps the API key out of the pen. The pen speaks plain HTTP with a placeholder; each request is
// parsed, checked, and written anew with the real key to the one upstream. Bodies stream through.
#pragma once

#include "proxy/broker/link.h"
#include "proxy/broker/rewrite.h"
#include "proxy/context.h"

namespace agentpen::proxy {

class Broker {
 public:
  // Loads the key and the extra certificates, or throws.
  Broker(Context& context, const BrokerSpec& spec);

  const std::string& upstream_host() const { return rewriter_.upstream().host; }
  // Serves the requests of one connection from the pen.
  Task<> serve(Fd connection);

 private:
  class Exchange;
  struct IdleLink {
    std::unique_ptr<Link> link;
    std::string address;
    Time expires;
  };

  // Null on failure, and then the event says why.
  Task<std::unique_ptr<Link>> take_link(Event& event);
  void keep_link(std::unique_ptr<Link> link, const std::string& address);

  Context& context_;
  Rewriter rewriter_;
  std::optional<Trust> trust_;  // unset for a plain upstream on the host's loopback
  std::vector<IdleLink> idle_;
};

}  // namespace agentpen::proxy
