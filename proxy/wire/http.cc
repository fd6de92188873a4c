#include "proxy/wire/http.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <limits>

#include "proxy/bounds.h"
#include "proxy/rule.h"
#include "proxy/url.h"
#include "proxy/wire/name.h"

namespace agentpen::proxy {

class HttpParser::Engine {
 public:
  virtual ~Engine() = default;
  // Parses the head if `body` is null, and otherwise the body.
  virtual Progress parse(std::string& input, std::string* body) = 0;
  virtual bool ends_with_stream() const = 0;

  HttpHead head;
};

namespace {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastText = boost::beast::string_view;

// Beast asserts that a last chunk which it has begun to read comes back with this many bytes.
constexpr std::string_view kLastChunk = "0\r\n\r\n";

template <bool kIsRequest>
class BeastEngine final : public HttpParser::Engine, private http::basic_parser<kIsRequest> {
 public:
  explicit BeastEngine(bool without_body) {
    this->header_limit(kMaxOpening);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(without_body);
  }

  Progress parse(std::string& input, std::string* body) override {
    body_ = body;
    const auto finished = [&] {
      return body != nullptr ? this->is_done() : this->is_header_done();
    };
    std::size_t used = 0;
    BeastError error;
    while (!finished() && !error && input.size() - used >= least_input_) {
      used += this->put(boost::asio::const_buffer(input.data() + used, input.size() - used), error);
      const bool in_chunk_line = body != nullptr && error == http::error::need_more;
      least_input_ = in_chunk_line ? kLastChunk.size() : 1;
    }
    input.erase(0, used);
    if (error && error != http::error::need_more) return Progress::error;
    if (body == nullptr) head_size_ += used;
    if (head_size_ > kMaxOpening) return Progress::error;
    if (finished())
      return body != nullptr || has_plain_framing() ? Progress::done : Progress::error;
    // Beast sets no limit on a chunk's first line, or on trailers.
    return input.size() > kMaxOpening ? Progress::error : Progress::more;
  }

  bool ends_with_stream() const override { return this->need_eof(); }

 private:
  // Two parsers that disagree on where a body ends would see different requests.
  bool has_plain_framing() {
    head.keep_alive = this->keep_alive();
    // A 204, a 304 and the answer to a HEAD have no chunks, whatever they say.
    head.chunked = this->chunked() && !this->is_done();
    if (const auto length = this->content_length()) head.content_length = *length;
    const Strings codings = head.values("transfer-encoding");
    return codings.empty() || (codings.size() == 1 && to_lower(codings[0]) == "chunked" &&
                               this->chunked() && !head.content_length);
  }

  void on_request_impl(http::verb, BeastText method, BeastText target, int version,
                       BeastError&) override {
    head.method.assign(method.data(), method.size());
    head.target.assign(target.data(), target.size());
    head.is_http_1_0 = version < 11;
  }
  void on_response_impl(int status, BeastText reason, int version, BeastError&) override {
    head.reason.assign(reason.data(), reason.size());
    head.status = status;
    head.is_http_1_0 = version < 11;
  }
  void on_field_impl(http::field, BeastText name, BeastText value, BeastError&) override {
    if (body_ != nullptr) return;
    head.fields.push_back({to_lower({name.data(), name.size()}), {value.data(), value.size()}});
  }
  std::size_t on_body_impl(BeastText bytes, BeastError&) override {
    body_->append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText bytes, BeastError& error) override {
    return on_body_impl(bytes, error);
  }
  void on_header_impl(BeastError&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, BeastError&) override {}
  void on_chunk_header_impl(std::uint64_t, BeastText, BeastError&) override {}
  void on_finish_impl(BeastError&) override {}
  // Later releases of Beast have this one too, and earlier ones have nothing for it to override.
  void on_trailer_field_impl(http::field, BeastText, BeastText, BeastError&) {}  // NOLINT

  std::string* body_ = nullptr;
  std::size_t head_size_ = 0;
  std::size_t least_input_ = 1;
};

std::optional<std::string> host_on_port_80(const std::optional<Url>& url) {
  if (!url || !url->user_info.empty() || (url->port != 0 && url->port != kHttpPort)) {
    return std::nullopt;
  }
  return canonical_name(url->host);
}

}  // namespace

Strings HttpHead::values(std::string_view name) const {
  Strings found;
  for (const HttpField& field : fields) {
    if (field.name == name) found.push_back(field.value);
  }
  return found;
}

HttpParser::HttpParser(Role role) {
  if (role == Role::request) {
    engine_ = std::make_unique<BeastEngine<true>>(false);
  } else {
    engine_ = std::make_unique<BeastEngine<false>>(role == Role::response_without_body);
  }
}

HttpParser::~HttpParser() = default;

Progress HttpParser::parse_head(std::string& input) { return engine_->parse(input, nullptr); }

const HttpHead& HttpParser::head() const { return engine_->head; }

Progress HttpParser::parse_body(std::string& input, std::string& body) {
  return engine_->parse(input, &body);
}

bool HttpParser::ends_with_stream() const { return engine_->ends_with_stream(); }

std::optional<std::string> requested_host(const HttpHead& request) {
  const Strings hosts = request.values("host");
  if (hosts.size() != 1 || hosts[0].find_first_of("/?#@") != std::string::npos ||
      request.method == "CONNECT") {
    return std::nullopt;
  }
  auto host = host_on_port_80(parse_url(hosts[0]));
  if (request.target.starts_with('/') || request.target == "*") return host;
  // A server believes a whole URL in the request line over the Host field.
  const auto url = parse_url(request.target);
  if (!url || url->scheme != "http" || host_on_port_80(url) != host) return std::nullopt;
  return host;
}

std::string http_response(std::string_view status, std::string_view content_type,
                          std::string_view body) {
  return strf(
      "HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, content_type, body.size(), body);
}

}  // namespace agentpen::proxy
