// The broker between a client and an upstream that the test plays.
#include "tests/unit/proxy/sockets.h"

namespace agentpen::proxy {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST_P(OnEachBackend, TheBrokerStreamsBothWaysAndReusesItsConnection) {
  const Fd upstream =
      ask("POST /a HTTP/1.1", "transfer-encoding: chunked\r\nexpect: 100-continue\r\n");
  EXPECT_THAT(hear(client, "\r\n\r\n"), StartsWith("HTTP/1.1 100"));
  speak(client, "2;note\r\nab\r\n");
  EXPECT_EQ(hear(upstream, "ab\r\n"), "2\r\nab\r\n");
  speak(client, "0\r\nx-api-key: other\r\n\r\n");
  EXPECT_EQ(hear(upstream, "\r\n\r\n"), "0\r\n\r\n");
  speak(upstream,
        "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: "
        "chunked\r\n\r\n3\r\none\r\n");
  EXPECT_THAT(hear(client, "one\r\n"), StartsWith("HTTP/1.1 200 OK"));
  speak(upstream, "3\r\ntwo\r\n0\r\n\r\n");
  EXPECT_EQ(hear(client, "0\r\n\r\n"), "3\r\ntwo\r\n0\r\n\r\n");

  speak(client, "HEAD /b?key=held HTTP/1.1\r\nconnection: close\r\n\r\n");
  EXPECT_THAT(hear(upstream, "\r\n\r\n"), StartsWith("HEAD /b HTTP/1.1"));
  speak(upstream, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n");
  EXPECT_EQ(hear(client), "HTTP/1.1 200 OK\r\ncontent-length: 5\r\nconnection: close\r\n\r\n");
  client.reset();
  finish();
  EXPECT_EQ(events.at(1).detail, "HEAD /b 200");
}

TEST_P(OnEachBackend, ASecondRequestOnAConnectionIsCheckedToo) {
  start_broker();
  speak(client, "GET /a?key=held HTTP/1.1\r\n\r\nGET /b?key=other HTTP/1.1\r\n\r\n");
  const Fd upstream = origin.take();
  EXPECT_THAT(hear(upstream, "\r\n\r\n"), StartsWith("GET /a "));
  speak(upstream, "HTTP/1.1 204 No Content\r\n\r\n");
  EXPECT_THAT(hear(client), HasSubstr("\r\n\r\nHTTP/1.1 401"));
  EXPECT_FALSE(wait_readable(upstream.get(), 0));
}

TEST_P(OnEachBackend, AKeyThatAnErrorQuotesIsMaskedEvenAcrossPieces) {
  Fd upstream = ask();
  speak(upstream,
        "HTTP/1.1 401 No\r\nX-Seen: real-keys-0123456789\r\nContent-Length: 24\r\n\r\nbad "
        "real-keys-");
  EXPECT_THAT(hear(client, "\r\n\r\n"), Not(HasSubstr("real")));
  speak(upstream, "0123456789");
  EXPECT_EQ(hear(client, std::string(20, '*')), "bad " + std::string(20, '*'));
}

TEST_P(OnEachBackend, AResponseThatEndsByClosingIsWhole) {
  Fd upstream = ask();
  speak(upstream, "HTTP/1.0 200 OK\r\n\r\nall");
  upstream.reset();
  EXPECT_THAT(hear(client, "\r\n0\r\n\r\n"), EndsWith("3\r\nall\r\n0\r\n\r\n"));
}

TEST_P(OnEachBackend, AResponseThatIsCutShortDoesNotLookWhole) {
  Fd upstream = ask();
  speak(upstream, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nsome\r\n");
  upstream.reset();
  EXPECT_THAT(hear(client), EndsWith("some\r\n<reset>"));
}

TEST_P(OnEachBackend, ARedirectIsNotPassedOn) {
  const Fd upstream = ask();
  speak(upstream, "HTTP/1.1 307 Go\r\nLocation: https://b.example/\r\nContent-Length: 0\r\n\r\n");
  const std::string response = hear(client);
  EXPECT_THAT(response, StartsWith("HTTP/1.1 502"));
  EXPECT_THAT(response, Not(HasSubstr("b.example")));
}

TEST_P(OnEachBackend, AnEarlyAnswerReachesAClientThatIsStillSending) {
  const Fd upstream = ask("POST / HTTP/1.1", "content-length: 1000\r\n");
  speak(upstream, "HTTP/1.1 413 Large\r\nContent-Length: 2\r\n\r\nno");
  EXPECT_THAT(hear(client), EndsWith("\r\n\r\nno"));
  EXPECT_EQ(hear(upstream), "");
}

TEST_P(OnEachBackend, AClientThatHangsUpEndsTheUpstreamsWork) {
  const Fd upstream = ask();
  client.reset();
  EXPECT_EQ(hear(upstream), "");
}

}  // namespace
}  // namespace agentpen::proxy
