// HTTP/1.1 messages, parsed by Boost.Beast as they stream by.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/text.h"
#include "proxy/wire/cursor.h"

namespace agentpen::proxy {

struct HttpField {
  std::string name;  // lower case
  std::string value;
};

struct HttpHead {
  std::string method;  // of a request
  std::string target;
  int status = 0;  // of a response
  std::string reason;
  std::vector<HttpField> fields;
  bool is_http_1_0 = false;
  bool keep_alive = false;
  bool chunked = false;
  std::optional<std::uint64_t> content_length;

  // The values of every field of that lower-case name.
  Strings values(std::string_view name) const;
};

// Parses one message. Each call takes what it has used from the front of `input`; the caller adds
// to what is left, and changes it in no other way.
class HttpParser {
 public:
  enum class Role : std::uint8_t { request, response, response_without_body };

  explicit HttpParser(Role role);
  ~HttpParser();

  Progress parse_head(std::string& input);
  const HttpHead& head() const;
  // Appends to `body`, without the chunks' framing. Trailers are dropped.
  Progress parse_body(std::string& input, std::string& body);
  // Whether the end of the stream is also the proper end of the message.
  bool ends_with_stream() const;

  class Engine;

 private:
  std::unique_ptr<Engine> engine_;
};

// The one host that a request on port 80 is for. Gives nothing if it names none, or several.
std::optional<std::string> requested_host(const HttpHead& request);

// A whole response of agentpen's own, which closes the connection. `status` is "403 Forbidden".
std::string http_response(std::string_view status, std::string_view content_type,
                          std::string_view body);

}  // namespace agentpen::proxy
