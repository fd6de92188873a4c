// The parsers of a pen's bytes, and what the broker makes of a request.
#include <gmock/gmock.h>

#include "launcher/base/error.h"
#include "proxy/bounds.h"
#include "proxy/broker/rewrite.h"
#include "proxy/wire/client_hello.h"
#include "proxy/wire/dns.h"
#include "proxy/wire/http_screen.h"

namespace agentpen::proxy {
namespace {

using namespace std::string_literals;

std::string counted(std::size_t width, const std::string& bytes) {
  std::string length;
  while (width-- > 0) length += static_cast<char>(bytes.size() >> (8 * width));
  return length + bytes;
}

std::string name_entry(const std::string& name) { return '\0' + counted(2, name); }
std::string name_extension(const std::string& entries) {
  return "\0\0"s + counted(2, counted(2, entries));
}
std::string other_extension(std::size_t size) {
  return "\xfe\x0d" + counted(2, std::string(size, 'x'));
}

std::string hello_message(const std::string& extensions) {
  return '\1' + counted(3, "\3\3" + std::string(32, 'r') + counted(1, "session") +
                               counted(2, "\x13\1") + counted(1, "\0"s) + counted(2, extensions));
}

std::string in_records(const std::string& message, std::size_t size = 16384) {
  std::string stream;
  for (std::size_t at = 0; at < message.size(); at += size) {
    stream += "\x16\3\1" + counted(2, message.substr(at, size));
  }
  return stream;
}

TEST(ClientHello, TheNameIsFoundHoweverTheHelloIsCut) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    const std::string message = hello_message(other_extension(random() % 3000) +
                                              name_extension(name_entry("Api.Example.com.")));
    const std::string stream = in_records(message, 1 + random() % (round % 2 == 0 ? 8 : 2000));
    ClientHelloParser parser;
    for (std::size_t size = 0; size < stream.size(); size += 1 + random() % 200) {
      ASSERT_EQ(parser.parse(std::string_view(stream).substr(0, size)), Progress::more) << round;
    }
    ASSERT_EQ(parser.parse(stream + "\x17 early data"), Progress::done) << round;
    ASSERT_EQ(parser.name(), "api.example.com");
  }
}

TEST(ClientHello, AHelloThatCouldBeReadTwoWaysIsRefused) {
  const std::string good = name_extension(name_entry("a.com"));
  const Strings streams = {
      in_records(hello_message(good + name_extension(name_entry("b.com")))),
      in_records(hello_message(name_extension(name_entry("a.com") + name_entry("b.com")))),
      in_records(hello_message(good) + hello_message(good)),
      in_records(hello_message(good + "\0"s)),
      in_records(hello_message(name_extension(name_entry("b.com\0.a.com"s)))),
      in_records(hello_message(name_extension(name_entry("127.0.0.1")))),
      in_records(hello_message(name_extension(name_entry("")))),
      in_records(hello_message(good).substr(0, 9)) + "\x15\3\3\0\2\1\0"s,
      "\x16\3\1\0\0"s,
      "GET / HTTP/1.1\r\n",
  };
  for (const std::string& stream : streams) {
    ClientHelloParser parser;
    EXPECT_EQ(parser.parse(stream), Progress::error) << escape(stream);
    EXPECT_EQ(parser.name(), "");
  }
}

TEST(ClientHello, ItsSizeOnTheWireIsCapped) {
  const std::string message =
      hello_message(other_extension(60000) + name_extension(name_entry("a.com")));
  EXPECT_EQ(ClientHelloParser().parse(in_records(message)), Progress::done);
  EXPECT_EQ(ClientHelloParser().parse(in_records(message, 10).substr(0, kMaxOpening + 5)),
            Progress::error);
  EXPECT_EQ(ClientHelloParser().parse(in_records("\1\xff\xff\xff")), Progress::error);
}

std::string dns_message(const std::string& labels) {
  return "\x12\x34\1\0\0\1\0\0\0\0\0\0"s + labels + "\0\0\1\0\1"s;
}

TEST(Dns, AReplyRepeatsTheQuestionAsItWasAsked) {
  const auto query = parse_dns_query(dns_message("\1A\3cOm") + "additional");
  ASSERT_TRUE(query);
  EXPECT_EQ(query->name, "a.com");
  EXPECT_EQ(dns_reply(*query, DnsCode::ok, {"\xc6\x12\1\1"}),
            "\x12\x34\x81\x80\0\1\0\1\0\0\0\0\1A\3cOm\0\0\1\0\1"
            "\xc0\x0c\0\1\0\1\0\0\0\x1e\0\4\xc6\x12\1\1"s);
  EXPECT_EQ(fit_dns_datagram(*query, std::string(513, 'x')).substr(0, 4), "\x12\x34\x83\x80");
}

TEST(Dns, OddQuestionsNameNobody) {
  EXPECT_EQ(parse_dns_query(dns_message("\5a.com"))->name, "");
  EXPECT_EQ(parse_dns_query(dns_message("\2a\x1b\3com"))->name, "");
  EXPECT_EQ(parse_dns_query(dns_message("\xc0\x0c"))->problem, DnsCode::format_error);
  std::string endless;
  for (int i = 0; i < 128; ++i) endless += "\1a";
  EXPECT_EQ(parse_dns_query(dns_message(endless))->problem, DnsCode::format_error);
  EXPECT_FALSE(parse_dns_query("short"));
}

std::optional<HttpHead> request_of(const std::string& line, const Strings& fields) {
  std::string input =
      line + " HTTP/1.1\r\n" + join(fields, "\r\n") + (fields.empty() ? "\r\n" : "\r\n\r\n");
  HttpParser parser(HttpParser::Role::request);
  if (parser.parse_head(input) != Progress::done) return std::nullopt;
  return parser.head();
}

TEST(Http, ARequestMustNameExactlyOneHost) {
  const auto host = [](const std::string& line, const Strings& fields) {
    return requested_host(request_of(line, fields).value()).value_or("none");
  };
  EXPECT_EQ(host("GET /", {"hOsT:  A.com.:80 "}), "a.com");
  EXPECT_EQ(host("GET http://a.com/x", {"Host: a.com"}), "a.com");
  EXPECT_EQ(host("GET http://b.com/x", {"Host: a.com"}), "none");
  EXPECT_EQ(host("GET /", {"Host: a.com", "Host: b.com"}), "none");
  EXPECT_EQ(host("CONNECT b.com:443", {"Host: a.com"}), "none");
  EXPECT_EQ(host("GET /", {}), "none");
  for (const char* odd : {"b.com@a.com", "a.com/b", "a.com:81", "a.com b.com", "127.0.0.1", ""}) {
    EXPECT_EQ(host("GET /", {"Host: "s + odd}), "none") << odd;
  }
}

TEST(Http, AmbiguousOrOversizedHeadsAreErrors) {
  const std::vector<Strings> heads = {
      {"Content-Length: 1", "Transfer-Encoding: chunked"},
      {"Transfer-Encoding: chunked", "Content-Length: 1"},
      {"Content-Length: 1", "Content-Length: 2"},
      {"Transfer-Encoding: chunked, identity"},
      {"Transfer-Encoding: gzip, chunked"},
      {"Content-Length: -1"},
      {"Host : a.com"},
      {"A: b\nHost: b.com"},
      {"A: " + std::string(kMaxOpening, 'x')},
  };
  for (const Strings& fields : heads)
    EXPECT_FALSE(request_of("POST /", fields)) << fields[0].substr(0, 40);
}

TEST(Http, AChunkedBodyMayEndAByteAtATime) {
  for (const auto& [framed, expected] :
       {std::pair{"0\r\n\r\n"s, ""}, std::pair{"1\r\na\r\n0\r\nA: b\r\n\r\n"s, "a"}}) {
    HttpParser parser(HttpParser::Role::request);
    std::string input = "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
    std::string body;
    ASSERT_EQ(parser.parse_head(input), Progress::done);
    for (const char byte : framed) {
      ASSERT_EQ(parser.parse_body(input, body), Progress::more);
      input += byte;
    }
    EXPECT_EQ(parser.parse_body(input, body), Progress::done);
    EXPECT_EQ(body, expected);
  }
}

TEST(Http, AResponseWithoutABodyHasNoChunks) {
  const auto is_chunked = [](HttpParser::Role role, int status) {
    HttpParser parser(role);
    std::string input = strf("HTTP/1.1 {} X\r\nTransfer-Encoding: chunked\r\n\r\n", status);
    EXPECT_EQ(parser.parse_head(input), Progress::done);
    return parser.head().chunked;
  };
  EXPECT_TRUE(is_chunked(HttpParser::Role::response, 200));
  EXPECT_FALSE(is_chunked(HttpParser::Role::response, 204));
  EXPECT_FALSE(is_chunked(HttpParser::Role::response, 304));
  EXPECT_FALSE(is_chunked(HttpParser::Role::response_without_body, 200));
}

TEST(HttpScreen, RequestsForTheHostPassWholeAndNoByteOfAnotherDoes) {
  const std::string other = "GET / HTTP/1.1\r\nHost: b.com\r\n\r\n";
  const std::string good =
      strf("PUT / HTTP/1.1\r\nHost: a.com\r\nContent-Length: {}\r\n\r\n{}", other.size(), other) +
      "PUT / HTTP/1.1\r\nHost: a.com\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"
      "GET / HTTP/1.1\r\nHost: a.com\r\nUpgrade: websocket\r\n\r\n";
  for (std::size_t size = 1; size <= good.size(); ++size) {
    HttpScreen screen("a.com");
    std::string passed;
    for (std::size_t at = 0; at < good.size(); at += size) {
      passed += screen.from_client(good.substr(at, size)).value();
    }
    ASSERT_EQ(passed, good) << size;
    screen.from_origin("HTTP/1.1 200 OK");
    screen.from_origin("HTTP/1.1 101");
    ASSERT_EQ(screen.from_client(other.substr(0, other.size() - 1)), "");
    ASSERT_FALSE(screen.from_client("\n"));
  }
}

TEST(HttpScreen, AnythingPassesOnceTheOriginHasSwitchedProtocols) {
  HttpScreen screen("a.com");
  EXPECT_TRUE(screen.from_client("GET / HTTP/1.1\r\nHost: a.com\r\nUpgrade: websocket\r\n\r\n"));
  screen.from_origin("HTTP/1.1 1");
  screen.from_origin("01 Switching Protocols");
  EXPECT_EQ(screen.from_client("\x81 frame"), "\x81 frame");
}

BrokerSpec spec_for(const std::string& upstream,
                    const std::string& key = "real-keys-0123456789\n") {
  return {.upstream = upstream, .placeholder = "held", .load_key = [key] { return key; }};
}

std::string broker_status(const std::string& line, const Strings& fields) {
  const auto refusal = Rewriter(spec_for("https://a.com")).check(request_of(line, fields).value());
  return refusal ? std::string(refusal->status.substr(0, 3)) : "pass";
}

TEST(Rewriter, ARequestIsWrittenAnewWithTheRealKey) {
  const auto request =
      request_of("POST /m?alt=sse&key=held",
                 {"Host: other.com", "X-Api-Key: held", "Cookie: session=1", "X-Beta: b",
                  "Connection: close", "Accept-Encoding: gzip", "Content-Length: 2"});
  EXPECT_EQ(Rewriter(spec_for("https://A.com:8443/v1/")).request_head(request.value()),
            "POST /v1/m?alt=sse HTTP/1.1\r\nhost: a.com:8443\r\nx-beta: b\r\n"
            "authorization: Bearer real-keys-0123456789\r\naccept-encoding: identity\r\n"
            "content-length: 2\r\n\r\n");
}

TEST(Rewriter, AnotherKeyInAnyPlaceIsRefused) {
  EXPECT_EQ(broker_status("GET /", {}), "401");
  for (const std::string field :
       {"Authorization: Bearer ", "authorization: bearer  ",
        "X-Api-Key: ", "x_api_key: ", "X-Goog-Api-Key: ", "Api-Key: ", "Proxy-Authorization: "}) {
    EXPECT_EQ(broker_status("GET /", {field + "held"}), "pass") << field;
    EXPECT_EQ(broker_status("GET /", {"X-Api-Key: held", field + "other"}), "401") << field;
    EXPECT_EQ(broker_status("GET /", {field + "held, other"}), "401") << field;
  }
  for (const std::string query :
       {"key=", "a=1&KEY=", "a=1;key=", "%6bey=", "$key=", "api_key=", "access_token="}) {
    EXPECT_EQ(broker_status("GET /?" + query + "held", {}), "pass") << query;
    EXPECT_EQ(broker_status("GET /?" + query + "other", {"X-Api-Key: held"}), "401") << query;
  }
  EXPECT_EQ(broker_status("GET /?monkey=1", {"X-Api-Key: held", "Idempotency-Key: 1"}), "pass");
}

TEST(Rewriter, OnlyPlainRequestsBelowTheBaseUrlPass) {
  for (const std::string target :
       {"http://b.com/", "//b.com/", "/../admin", "/a/%2e%2E/b", "/%252e./", "/a\\b", "*"}) {
    EXPECT_EQ(broker_status("GET " + target, {"X-Api-Key: held"}), "400") << target;
  }
  EXPECT_EQ(broker_status("TRACE /", {"X-Api-Key: held"}), "405");
  EXPECT_EQ(broker_status("CONNECT b.com:443", {"X-Api-Key: held"}), "405");
  EXPECT_EQ(broker_status("GET /", {"X-Api-Key: held", "Upgrade: WebSocket"}), "426");
}

TEST(Rewriter, AnUnusableUpstreamOrKeyStopsTheLaunch) {
  for (const char* url : {"http://a.com", "http://127.0.0.1.a.com", "a.com", "ftp://a.com",
                          "https://me:pw@a.com", "https://a.com/?b", "https://a.com/a b"}) {
    EXPECT_THROW(check_broker_spec(spec_for(url)), Error) << url;
  }
  for (const char* url : {"http://localhost:4000", "http://[::1]:1/v1", "https://10.0.0.1"}) {
    EXPECT_NO_THROW(check_broker_spec(spec_for(url))) << url;
  }
  EXPECT_THROW(Rewriter(spec_for("https://a.com", "")), Error);
  EXPECT_THROW(Rewriter(spec_for("https://a.com", "a\r\nb: c")), Error);
}

}  // namespace
}  // namespace agentpen::proxy
