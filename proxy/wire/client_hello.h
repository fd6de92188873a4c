// Finds the server's name in a TLS ClientHello, however it is split into records and segments.
#pragma once

#include <string>
#include <string_view>

#include "proxy/wire/cursor.h"

namespace agentpen::proxy {

class ClientHelloParser {
 public:
  // `stream` is all that the client has sent: each call's must begin with the previous call's.
  // Once the result is not `more`, do not call it again.
  Progress parse(std::string_view stream);

  // When done: the canonical name, or empty if the hello has none.
  const std::string& name() const { return name_; }
  // After an error: what was wrong.
  std::string_view problem() const { return problem_; }

 private:
  Progress parse_body(std::string_view body);
  Progress parse_server_name(std::string_view extension);
  Progress fail(std::string_view problem);

  std::size_t offset_ = 0;  // of the next record
  std::string message_;     // the records' contents so far
  std::string name_;
  std::string_view problem_;
};

// Whether a stream that begins so may be TLS.
bool may_be_tls(std::string_view stream);

}  // namespace agentpen::proxy
