// Decides which requests the broker passes on, and writes every head anew. Nothing here does I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proxy/broker/spec.h"
#include "proxy/event.h"
#include "proxy/url.h"
#include "proxy/wire/http.h"

namespace agentpen::proxy {

// An answer of the broker's own.
struct Refusal {
  Verdict verdict;
  std::string_view status;  // "401 Unauthorized"
  std::string reason;
};

// With a JSON body in the shape of the providers' errors, so that agents show the reason.
std::string to_response(const Refusal& refusal);

class Rewriter {
 public:
  // Loads the key. Throws if that or the URL is unusable.
  explicit Rewriter(const BrokerSpec& spec);

  // Its port is never 0, and its path has no trailing slash.
  const Url& upstream() const { return upstream_; }

  std::optional<Refusal> check(const HttpHead& request) const;
  // For a request that passed check().
  std::string request_head(const HttpHead& request) const;
  std::string response_head(const HttpHead& response, bool chunked, bool keep_alive) const;

  // Some servers quote the key, in an error above all. This overwrites each whole copy, keeping the
  // length.
  void mask_key(std::string& text) const;
  std::size_t key_size() const { return key_.size(); }

 private:
  bool is_key_field(std::string_view name) const;
  bool shows_only_placeholder(const HttpHead& request) const;

  Url upstream_;
  std::string placeholder_;
  std::string key_header_;
  std::string key_prefix_;
  std::string key_;
};

// Frames a piece of a body as a chunk, if `chunked`, and after the `last` piece ends the body.
std::string frame_body(std::string piece, bool chunked, bool last);

}  // namespace agentpen::proxy
