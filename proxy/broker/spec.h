// The broker takes plain HTTP from the pen, and passes it on to one upstream with the real key.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "launcher/base/text.h"

namespace agentpen::proxy {

struct BrokerSpec {
  // The base URL that the pen's http://127.0.0.1:PORT stands for: with
  // "https://api.example.com/v1",
  // "/responses" goes to "/v1/responses". It is https, or http to the host's own loopback.
  std::string upstream;
  // What the pen shows in place of the key. A request with no key, or any other, is refused.
  std::string placeholder;
  // Where the key comes from, for messages and --dry-run: "$EXAMPLE_API_KEY".
  std::string key_source;
  // Called once, by Gate's constructor, so that a plan never holds the key. It may throw.
  std::function<std::string()> load_key;
  // The key is sent as "HEADER: PREFIXKEY", and nowhere else.
  std::string key_header = "Authorization";
  std::string key_prefix = "Bearer ";
  // Paths on the host of PEM files to trust, beside the system's store.
  Strings ca_files;
  // On the pen's 127.0.0.1. The launcher listens there, and hands over the socket.
  std::uint16_t port = 0;
};

// Throws an Error that says what is wrong with the upstream's URL, if anything is.
void check_broker_spec(const BrokerSpec& spec);

}  // namespace agentpen::proxy
