#include "proxy/wire/client_hello.h"

#include "proxy/bounds.h"
#include "proxy/wire/name.h"

namespace agentpen::proxy {
namespace {

constexpr std::size_t kRecordHeaderSize = 5;
constexpr std::size_t kMaxRecordSize = 16384;
constexpr std::uint32_t kClientHelloType = 1;
constexpr std::uint32_t kServerNameExtension = 0;
constexpr std::uint32_t kHostNameType = 0;
constexpr std::string_view kMalformedHello = "a malformed ClientHello";
constexpr std::string_view kOversizedHello = "a ClientHello that is too large";

}  // namespace

bool may_be_tls(std::string_view stream) {
  // A handshake record, of major version 3.
  return std::string_view("\x16\x03").starts_with(stream.substr(0, 2));
}

Progress ClientHelloParser::parse(std::string_view stream) {
  for (;;) {
    Cursor record(stream.substr(offset_));
    if (!may_be_tls(record.rest())) return fail(offset_ == 0 ? "not TLS" : kMalformedHello);
    record.take(3);
    const std::size_t size = record.number(2);
    if (!record.ok()) return Progress::more;
    if (size == 0 || size > kMaxRecordSize) return fail(kMalformedHello);
    if (offset_ + kRecordHeaderSize + size > kMaxOpening) return fail(kOversizedHello);
    message_ += record.take(size);
    if (!record.ok()) return Progress::more;
    offset_ += kRecordHeaderSize + size;

    Cursor message(message_);
    if (message.number(1) != kClientHelloType) return fail(kMalformedHello);
    const std::size_t body_size = message.number(3);
    if (body_size > kMaxOpening) return fail(kOversizedHello);
    const std::string_view body = message.take(body_size);
    // Anything after it in the same record could be a second hello, with another name.
    if (message.ok()) return message.finished() ? parse_body(body) : fail(kMalformedHello);
  }
}

Progress ClientHelloParser::parse_body(std::string_view body) {
  Cursor hello(body);
  hello.take(2 + 32);  // version and random
  hello.counted(1);    // session
  hello.counted(2);    // cipher suites
  hello.counted(1);    // compression methods
  if (hello.finished()) return Progress::done;
  Cursor extensions(hello.counted(2));
  if (!hello.finished()) return fail(kMalformedHello);
  while (!extensions.finished()) {
    const std::uint32_t type = extensions.number(2);
    const std::string_view extension = extensions.counted(2);
    if (!extensions.ok()) return fail(kMalformedHello);
    if (type == kServerNameExtension && parse_server_name(extension) == Progress::error) {
      return Progress::error;
    }
  }
  return Progress::done;
}

// Given two names, the origin might pick the one that the gate did not judge.
Progress ClientHelloParser::parse_server_name(std::string_view extension) {
  Cursor outer(extension);
  Cursor list(outer.counted(2));
  const std::uint32_t type = list.number(1);
  const std::string_view text = list.counted(2);
  if (!outer.finished() || !list.finished() || type != kHostNameType || !name_.empty()) {
    return fail("a ClientHello without exactly one server name");
  }
  auto name = canonical_name(text);
  if (!name) return fail("a server name that is not a host name");
  name_ = std::move(*name);
  return Progress::done;
}

Progress ClientHelloParser::fail(std::string_view problem) {
  name_.clear();
  problem_ = problem;
  return Progress::error;
}

}  // namespace agentpen::proxy
