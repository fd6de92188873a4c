// Holds a connection on port 80 to one host. A front end that many names share would serve
// whichever a later request asked for, so every request is parsed before its bytes go on,
// unchanged.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proxy/wire/http.h"

namespace agentpen::proxy {

class HttpScreen {
 public:
  explicit HttpScreen(std::string host) : host_(std::move(host)) {}

  // Takes the client's next bytes, and gives those that may go on now. Gives nothing if a request
  // is malformed or for another host.
  std::optional<std::string> from_client(std::string_view bytes);
  // If the origin's first words are to switch protocols, as for a WebSocket, what follows is no
  // HTTP.
  void from_origin(std::string_view bytes);

 private:
  std::string host_;
  std::optional<HttpParser> request_;
  bool in_body_ = false;
  std::string held_;
  std::string unparsed_;  // the end of held_
  std::string first_words_;
};

}  // namespace agentpen::proxy
