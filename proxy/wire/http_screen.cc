#include "proxy/wire/http_screen.h"

#include <utility>

namespace agentpen::proxy {
namespace {

constexpr std::string_view kSwitchingProtocols = "HTTP/1.1 101";

}  // namespace

std::optional<std::string> HttpScreen::from_client(std::string_view bytes) {
  held_ += bytes;
  if (first_words_ == kSwitchingProtocols) return std::exchange(held_, {});
  unparsed_ += bytes;
  std::size_t waiting = held_.size();
  Progress progress = Progress::done;
  while (progress == Progress::done && !unparsed_.empty()) {
    if (!request_) request_.emplace(HttpParser::Role::request);
    if (!in_body_) {
      progress = request_->parse_head(unparsed_);
      if (progress != Progress::done) break;
      if (requested_host(request_->head()) != host_) return std::nullopt;
    }
    std::string body;
    progress = request_->parse_body(unparsed_, body);
    waiting = unparsed_.size();
    in_body_ = progress == Progress::more;
    if (progress == Progress::done) request_.reset();
  }
  if (progress == Progress::error) return std::nullopt;
  unparsed_.shrink_to_fit();
  std::string passed = std::exchange(held_, held_.substr(held_.size() - waiting));
  passed.resize(passed.size() - waiting);
  return passed;
}

void HttpScreen::from_origin(std::string_view bytes) {
  first_words_ += bytes.substr(0, kSwitchingProtocols.size() - first_words_.size());
}

}  // namespace agentpen::proxy
