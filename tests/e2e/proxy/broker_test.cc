// The broker's transport, through the real binary, with curl in the agent's place.
#include "tests/e2e/proxy/peers.h"

namespace agentpen::test {
namespace {

constexpr const char* kKey = "sk-ant-made-up-0123456789";

class Broker : public World {
 protected:
  // In `script`, `api PATH CURL_OPTION...` is a request with the placeholder.
  static Process brokered(const std::string& script, Strings flags = {}, Strings env = {}) {
    flags.insert(flags.end(), {"--broker", "--agent", "claude"});
    env.push_back(strf("ANTHROPIC_API_KEY={}", kKey));
    return start_in_pen(
        R"(api() { curl -sSN -H "Authorization: Bearer $ANTHROPIC_AUTH_TOKEN" "$ANTHROPIC_BASE_URL$@"; };)" +
            script,
        flags, {.env = env});
  }

  static Process serve_events(const std::string& certificate) {
    set_dns("own.example.com", {kSpare4});
    return serve("exec " + peer("serve_events " + certificate), 4443, {.net = Net::internet});
  }

  const std::string own_url = "ANTHROPIC_BASE_URL=https://own.example.com:4443";
};

TEST_F(Broker, TheKeyIsAddedOutsideAndOneConnectionServesManyRequests) {
  const Result result =
      brokered("env; api /; api /bytes/5000000 | api /count --data-binary @-; api /",
               {"--log", "/tmp/log"})
          .wait();
  EXPECT_TRUE(
      has(result.out, "hello from api.anthropic.com\n5000000\nhello from api.anthropic.com\n"));
  EXPECT_TRUE(lacks(result.out + result.err + read("/tmp/log"), kKey));
  EXPECT_EQ(occurrences(internet_log(), kKey), 4U);
  EXPECT_EQ(occurrences(internet_log(), R"("kind": "tls")"), 1U);
}

TEST_F(Broker, NoOtherKeyLeavesAndTheProviderIsClosedAtTheGate) {
  const Result result =
      brokered(
          "api / -H 'x-api-key: theirs'; api '/?key=theirs'; curl -s $ANTHROPIC_BASE_URL/;"
          "curl -s https://api.anthropic.com/ || echo closed",
          {"--allow", "api.anthropic.com"})
          .wait();
  EXPECT_EQ(occurrences(result.out, "agentpen_wrong_key"), 3U) << result;
  EXPECT_TRUE(has(result.out, "closed"));
  EXPECT_EQ(internet_log(), "");
}

TEST_F(Broker, AnEventArrivesBeforeTheNextIsSent) {
  const Process server = serve_events(certificate("own.example.com"));
  Process pen = brokered("api /", {}, {own_url});
  pen.wait_for("first\n");
  server.send("\n");
  EXPECT_EQ(pen.wait().out, "first\nsecond\n");
}

TEST_F(Broker, TheKeyIsNotSentToAServerWithAnotherName) {
  const Process server = serve_events(certificate("other.example.com"));
  EXPECT_TRUE(has(brokered("api /", {}, {own_url}).wait().out, "hostname mismatch"));
  EXPECT_EQ(server.out(), "");
}

TEST_F(Broker, AnUnknownAuthorityIsTrustedOnlyWhenTheUserNamesIt) {
  must(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=own "
      "-addext subjectAltName=DNS:own.example.com -keyout /tmp/key.pem -out /tmp/ca.pem && "
      "cat /tmp/key.pem /tmp/ca.pem >/tmp/own.pem");
  const Process server = serve_events("/tmp/own.pem");
  EXPECT_TRUE(has(brokered("api /", {}, {own_url}).wait().out, "not trusted"));
  EXPECT_EQ(server.out(), "");
  server.send("\n");
  EXPECT_EQ(brokered("api /", {}, {own_url, "NODE_EXTRA_CA_CERTS=/tmp/ca.pem"}).wait().out,
            "first\nsecond\n");
}

TEST_F(Broker, OnlyABrokerNeedsOpenSslAndItsAbsenceIsAClearError) {
  const How how{.env = {strf("ANTHROPIC_API_KEY={}", kKey)},
                .setup =
                    "for f in /usr/lib*/libssl.so.3 /usr/lib/*/libssl.so.3; do "
                    "[ ! -e $f ] || mount --bind /dev/null $f; done"};
  EXPECT_TRUE(ok(in_pen("true", {"--agent", "claude"}, how)));
  const Result result = in_pen("echo ran", {"--broker", "--agent", "claude"}, how);
  EXPECT_EQ(result.status, 125);
  EXPECT_EQ(result.out, "");
  EXPECT_TRUE(has(result.err, "libssl3"));
}

TEST_F(Broker, TheUpstreamProxyIsHonouredAndSeesNoKey) {
  const Process proxy = serve("exec " + peer("serve_proxy"), 3128, {.net = Net::internet});
  EXPECT_EQ(brokered("api /", {"--upstream-proxy", kProxyUrl}).wait().out,
            "hello from api.anthropic.com\n");
  EXPECT_TRUE(has(proxy.out(), "CONNECT api.anthropic.com:443"));
  EXPECT_TRUE(lacks(proxy.out(), kKey));
}

TEST_F(Broker, OneUploadBudgetCoversTheGateAndTheBroker) {
  const Result result =
      brokered(
          "head -c 600000 /dev/zero >body; curl -s --data-binary @body https://a.example.com/count;"
          "api /count --data-binary @body; api /",
          {"--allow", "a.example.com", "--max-upload", "1M"})
          .wait();
  EXPECT_EQ(occurrences(result.out, "600000\n"), 1U) << result;
  EXPECT_EQ(occurrences(result.out, "agentpen_over_budget"), 2U) << result;
}

}  // namespace
}  // namespace agentpen::test
