// The gate, through the real binary: what passes, what does not, and how it bears load and faults.
#include "tests/e2e/proxy/peers.h"

namespace agentpen::test {
namespace {

constexpr const char* kFetched = "HTTP/1.1 200 OK\n";

class Gate : public World {
 protected:
  static Process serve_peer(const std::string& call, int port) {
    set_dns("spare.example.com", {kSpare4});
    return serve("exec " + peer(call), port, {.net = Net::internet});
  }

  // The supervisor is not dumpable, so only root can look at it.
  static std::string descriptors(const Process& pen) {
    return must(strf("ls -l /proc/{}/fd", pen.pid()), {.root = true});
  }

  static long resident_kb(const Process& pen) {
    const std::string status = read(strf("/proc/{}/status", pen.pid()));
    return std::stol(status.substr(status.find("RssAnon:") + 8));
  }
};

TEST_F(Gate, ARefusedNameIsNeverLookedUpAndAnEmptyListRefusesAll) {
  const Result refused = in_pen("curl -sS https://a.example.com/");
  EXPECT_TRUE(has(refused.err, "Could not resolve host"));
  EXPECT_EQ(internet_log(), "");
  EXPECT_EQ(in_pen("curl -sS https://a.example.com/", {"--allow", "HTTPS://A.example.com./"}).out,
            "hello from a.example.com\n");
}

TEST_F(Gate, ABadRuleStopsTheLaunchWithItsRemedy) {
  for (const auto& [rule, remedy] : {std::pair{"localhost:3000", "--host-port 3000"},
                                     {"0x7f.1", "IP address"},
                                     {"*.com", "*.example.com"},
                                     {"a\x1b.com", "a\\x1b.com"}}) {
    const Result result = in_pen("echo ran", {"--allow", rule});
    EXPECT_EQ(result.status, 125);
    EXPECT_EQ(result.out, "");
    EXPECT_TRUE(has(result.err, remedy));
  }
  EXPECT_TRUE(has(in_pen("true", {"--allow", "*.github.io"}).err, "anyone can get a name"));
}

TEST_F(Gate, AWildcardCoversAnyDepthButNotTheBareNameAndADenialWins) {
  const Result result = in_pen(
      "for n in a.b.example.com example.com notexample.com bad.example.com; do curl -s "
      "https://$n/; done",
      {"--allow", "*.example.com", "--allow", "bad.example.com", "--deny", "bad.example.com"});
  EXPECT_EQ(result.out, "hello from a.b.example.com\n");
  EXPECT_TRUE(lacks(internet_log(), "bad.example.com"));
}

TEST_F(Gate, TheNameInTheHelloIsJudgedAndNotTheAddress) {
  const std::string script = peer("fetch a.example.com b.example.com; ") +
                             peer("fetch a.example.com none; ") +
                             peer("fetch a.example.com b.example.com 8443; ") +
                             peer("fetch a.example.com a.example.com 8443");
  const Result result =
      in_pen(script, {"--allow", "a.example.com", "--allow", "a.example.com:8443"});
  const std::string denied = "refused TLSV1_ALERT_ACCESS_DENIED\n";
  EXPECT_EQ(result.out, denied + denied + "refused \n" + kFetched) << result;
  EXPECT_TRUE(lacks(internet_log(), "b.example.com"));
  EXPECT_EQ(occurrences(sh(script).out, kFetched), 4U);
}

TEST_F(Gate, PortEightyIsJudgedByTheHostField) {
  const Result result = in_pen(
      "curl -s a.example.com; curl -s -H 'Host: b.example.com' a.example.com;"
      "curl -s --request-target http://b.example.com/ a.example.com; curl -s tls.example.com",
      {"--allow", "a.example.com:80", "--allow", "tls.example.com"});
  EXPECT_TRUE(has(result.out, "hello from a.example.com"));
  EXPECT_TRUE(has(result.out, "--allow b.example.com:80"));
  EXPECT_TRUE(has(result.out, "does not name exactly one host"));
  EXPECT_TRUE(has(result.out, "--allow tls.example.com:80"));
  EXPECT_EQ(occurrences(internet_log(), R"("kind": "tcp")"), 1U);
}

TEST_F(Gate, ALaterRequestOnPortEightyCannotNameAnotherHost) {
  const std::string script =
      "head -c 3000000 /dev/zero | curl -s --data-binary @- a.example.com/count --next -s "
      "a.example.com "
      "--next -s -H 'Host: b.example.com' a.example.com";
  const Result result = in_pen(script, {"--allow", "a.example.com:80"});
  EXPECT_TRUE(has(result.out, "3000000\nhello from a.example.com\n"));
  EXPECT_TRUE(lacks(internet_log(), "b.example.com"));
  EXPECT_TRUE(has(sh(script).out, "hello from b.example.com"));
}

TEST_F(Gate, ARuleOpensItsOwnPortOnItsOwnNameAndNoOther) {
  const Result result =
      in_pen(peer("talk a.example.com 22 x; ") + peer("talk b.example.com 7 y; ") +
                 peer("talk a.example.com 7; ") + peer("talk b.example.com 22; ") +
                 peer("talk 198.18.200.1 22"),
             {"--allow", "a.example.com:22", "--allow", "b.example.com:7"});
  EXPECT_EQ(result.out, "SSH-2.0-world\r\nx<end>\ny<end>\n<reset>\n<reset>\n<reset>\n") << result;
  EXPECT_TRUE(has(result.err, "--allow a.example.com:7"));
}

TEST_F(Gate, OnlyTlsPassesOnItsPortUnlessARuleSpellsThePortOutForSsh) {
  const std::string ssh = peer("talk a.example.com 443 SSH-2.0-test");
  in_pen(ssh + ";" + peer("talk a.example.com 443 GET"), {"--allow", "a.example.com"});
  EXPECT_EQ(internet_log(), "");
  in_pen(ssh, {"--allow", "a.example.com:443"});
  EXPECT_TRUE(has(internet_log(), R"("port": 443)"));
}

TEST_F(Gate, ANameThatLeadsToTheHostIsRefusedAtDialTime) {
  const Process server = serve("python3 -m http.server -b :: 8000", 8000);
  const Strings addresses = {"127.0.0.1", "0.0.0.0", "::1", "::ffff:127.0.0.1", kHost4, kHost6};
  for (std::size_t i = 0; i < addresses.size(); ++i)
    set_dns(strf("n{}.example.com", i), {addresses[i]});
  const std::string script =
      "for i in 0 1 2 3 4 5; do curl -so /dev/null n$i.example.com:8000 && echo in; done";
  const Result result =
      in_pen(script, {"--allow-private", "*.example.com:8000", "--log", "/tmp/log"});
  EXPECT_EQ(result.out, "");
  EXPECT_EQ(occurrences(read("/tmp/log"), "forbidden_address"), addresses.size());
  EXPECT_EQ(occurrences(sh(script).out, "in\n"), addresses.size());
}

TEST_F(Gate, APrivateAddressNeedsItsFlagAndIsSkippedAmongOthers) {
  set_dns("private.example.com", {kPrivate4});
  set_dns("mixed.example.com", {kPrivate4, kOrigin4});
  const std::string script =
      "curl -s https://private.example.com/address https://mixed.example.com/address";
  for (const Strings& flags : {Strings{"--allow", "*.example.com"}, Strings{"--audit"}}) {
    const Result result = in_pen(script, flags);
    EXPECT_EQ(result.out, strf("{}\n", kOrigin4));
    EXPECT_TRUE(has(result.err, "--allow-private private.example.com"));
  }
  EXPECT_EQ(in_pen(script, {"--allow-private", "private.example.com"}).out,
            strf("{}\n", kPrivate4));
}

TEST_F(Gate, TheStubAnswersOverUdpAndTcpAndForwardsNothing) {
  const Result result = in_pen(peer("ask a.example.com 1; ") + peer("ask a.example.com 16; ") +
                                   peer("ask b.example.com 1; ") + peer("ask b.example.com 16"),
                               {"--allow", "a.example.com"});
  EXPECT_EQ(result.out, "0/1 0/1 0/1\n0/0 0/0 0/0\n3/0 3/0 3/0\n3/0 3/0 3/0\n") << result;
  EXPECT_EQ(internet_log(), "");
}

TEST_F(Gate, WithAnOpenNetworkTheStubGivesTheHostsAnswers) {
  set_dns("broken.example.com", {"servfail"});
  const Result result = in_pen(peer("ask a.example.com 1; ") + peer("ask a.example.com 33; ") +
                                   peer("ask a.invalid 1; ") + peer("ask broken.example.com 1; ") +
                                   "getent ahostsv4 a.example.com",
                               {"--net", "open"});
  EXPECT_TRUE(
      has(result.out, strf("0/1 0/1 0/1\n0/0 0/0 0/0\n3/0 3/0 3/0\n2/0 2/0 2/0\n{}", kOrigin4)));
  EXPECT_TRUE(has(internet_log(), R"("type": 33)"));
}

TEST_F(Gate, AnUpstreamProxyCarriesEveryPortButNoForbiddenName) {
  const Process proxy = serve_peer("serve_proxy", 3128);
  set_dns("local.example.com", {"127.0.0.1"});
  const std::string script =
      "for n in only-there.invalid local.example.com direct.example.com; do curl -s https://$n/; "
      "done;" +
      peer("talk a.example.com 22");
  const Strings flags = {"--allow", "only-there.invalid", "--allow", "*.example.com",
                         "--allow", "a.example.com:22"};
  const Result result =
      in_pen(script, flags, {.env = {"HTTPS_PROXY=" + kProxyUrl, "NO_PROXY=direct.example.com"}});
  EXPECT_EQ(
      result.out,
      "hello from only-there.invalid\nhello from direct.example.com\nSSH-2.0-world\r\n<end>\n");
  EXPECT_EQ(occurrences(proxy.out(), "CONNECT"), 2U);

  const Result refused = in_pen("curl -s https://a.example.com/", flags,
                                {.env = {strf("HTTPS_PROXY=http://me:mistake@{}:3128", kSpare4)}});
  EXPECT_TRUE(has(refused.err, "407"));
  EXPECT_TRUE(lacks(refused.err, "mistake"));
}

TEST_F(Gate, TheUploadBudgetIsNeverExceededAndDownloadsAreFree) {
  const Process server = serve_peer("serve_commands", 9000);
  const Result result =
      in_pen("curl -s https://a.example.com/bytes/3000000 | wc -c;" +
                 peer("upload_and_exit spare.example.com 500000;") +
                 "head -c 2000000 /dev/zero | curl -s --data-binary @- https://a.example.com/count;"
                 "curl -s https://a.example.com/",
             {"--allow", "a.example.com", "--allow", "spare.example.com:9000", "--max-upload", "1M",
              "--log", "/tmp/log"});
  EXPECT_EQ(result.out, "3000000\n");
  EXPECT_TRUE(has(result.err, "--max-upload"));
  const std::string log = read("/tmp/log");
  const long sent = std::stol(log.substr(log.rfind(R"("sent":)") + 7));
  EXPECT_GT(sent, 500000);
  EXPECT_LE(sent, 1 << 20);
}

// The rest run on both back ends. epoll is reached as a user reaches it, with io_uring refused.
class Loop : public Gate, public testing::WithParamInterface<std::string> {
 protected:
  static Process launch(const std::string& script, const std::string& rules, const How& how = {},
                        const std::string& before = "") {
    std::string command = before + " exec ";
    if (GetParam() == "epoll") command += strf("{}/tests/e2e/proxy/without-io-uring ", kBuild);
    command += "agentpen";
    for (const std::string& rule : split(rules, ' ')) command += " --allow " + shell_quote(rule);
    return start_sh(command + " sh -c " + shell_quote(script), how);
  }
};

INSTANTIATE_TEST_SUITE_P(On, Loop, testing::Values("io_uring", "epoll"),
                         [](const auto& test) { return test.param; });

TEST_P(Loop, TlsPassesUnchangedInBulkBothWays) {
  Process pen = launch(
      "curl -s https://a.example.com/bytes/20000000 | curl -s --data-binary @- "
      "https://a.example.com/count; cat",
      "a.example.com");
  pen.wait_for("20000000\n");
  EXPECT_EQ(descriptors(pen).find("[io_uring]") != std::string::npos, GetParam() == "io_uring");
  EXPECT_EQ(pen.wait().err, "");
}

TEST_P(Loop, AHelloInManyRecordsAndSegmentsIsReassembled) {
  EXPECT_EQ(launch(peer("fetch a.example.com a.example.com 443 7"), "a.example.com").wait().out,
            kFetched);
}

TEST_P(Loop, ADeadAddressOfEitherFamilyStallsNothing) {
  set_dns("four.example.com", {kDead6, kOrigin4});
  set_dns("six.example.com", {kDead4, kOrigin6});
  set_dns("next.example.com", {kSpare6, kSpare4, kOrigin4});
  const std::string script =
      "for n in four six next; do curl -sS https://$n.example.com/address; done";
  EXPECT_EQ(launch(script, "*.example.com").wait().out,
            strf("{0}\n{1}\n{0}\n", kOrigin4, kOrigin6));
}

TEST_P(Loop, ResetsAndFailuresOfTheOriginReachThePen) {
  const Process server = serve_peer("serve_commands", 9000);
  const Result result = launch(peer("talk spare.example.com 9000 reset;") +
                                   peer("talk spare.example.com 9;") + "curl -s gone.invalid",
                               "spare.example.com:9000 spare.example.com:9 gone.invalid:80")
                            .wait();
  EXPECT_EQ(result.out, "sorry<reset>\n<reset>\nagentpen: gone.invalid: no such name\n") << result;
}

TEST_P(Loop, WhatThePenSentJustBeforeItExitedArrives) {
  const Process server = serve_peer("serve_commands", 9000);
  EXPECT_TRUE(ok(
      launch(peer("upload_and_exit spare.example.com 300000"), "spare.example.com:9000").wait()));
  server.wait_for("counted 300000\n");
}

TEST_P(Loop, ARealRequestSucceedsAmongSilentConnectionsAndADnsFlood) {
  const Result result = launch(peer("siege a.example.com"), "*.example.com").wait();
  EXPECT_EQ(result.out, strf("{0}{0}3000 silent\n", kFetched)) << result;
  EXPECT_EQ(occurrences(internet_log(), R"("kind": "tcp")"), 2U);
}

TEST_P(Loop, ConnectionsInSequenceLeaveMemoryAndDescriptorsFlat) {
  const Process server = serve_peer("serve_greetings", 9001);
  const int count = GetParam() == "io_uring" ? 100'000 : 5'000;
  Process pen = launch(peer(strf("churn spare.example.com {}", count)), "spare.example.com:9001",
                       {.timeout_seconds = 30 * kPatienceSeconds});
  pen.wait_for("warm");
  const long memory = resident_kb(pen);
  const std::size_t sockets = occurrences(descriptors(pen), "socket:");
  pen.send("\n");
  for (int made = 0; made < count; made += 1000) pen.wait_for(strf("<{}>", made));
  pen.wait_for("done");
  EXPECT_TRUE(wait_until([&] { return occurrences(descriptors(pen), "socket:") <= sockets; }));
  EXPECT_LT(resident_kb(pen) - memory, 512);
  EXPECT_TRUE(ok(pen.wait()));
}

TEST_P(Loop, AStalledReaderHoldsBackItsOriginAndNothingElse) {
  const Process server = serve_peer("serve_commands", 9000);
  Process pen =
      launch(peer("stall spare.example.com 200000000"), "spare.example.com:9000 other.example.com");
  pen.wait_for("connected");
  const long memory = resident_kb(pen);
  pen.send("\n");
  server.wait_for("blocked");
  pen.wait_for("stalled");
  EXPECT_LT(resident_kb(pen) - memory, 2048);
  EXPECT_EQ(pen.wait().out, strf("connected\n{}stalled\nreceived 200000000\n", kFetched));
}

TEST_P(Loop, AStuckResolverHoldsUpNeitherOtherNamesNorTheExit) {
  set_dns("slow.example.com", {"drop"});
  Process pen =
      launch(peer("while_resolving slow.example.com a.example.com"),
             "slow.example.com:80 a.example.com", {.env = {"RES_OPTIONS=timeout:30 attempts:5"}});
  EXPECT_EQ(pen.wait().out, strf("{}still waiting\n", kFetched));
}

TEST_P(Loop, WithNoDescriptorsLeftAConnectionIsRefusedAndLaterOnesWork) {
  const Result result =
      launch(peer("exhaust a.example.com"), "a.example.com:22 a.example.com", {}, "ulimit -n 256;")
          .wait();
  EXPECT_EQ(result.out, strf("refused\n{}", kFetched)) << result;
  EXPECT_TRUE(has(result.err, "too many"));
}

class SlowGate : public World {};

TEST_F(SlowGate, AConnectionThatNamesNoHostInTimeIsEnded) {
  const Result result =
      in_pen(peer("wait_for_the_deadline a.example.com"), {"--allow", "a.example.com"});
  EXPECT_EQ(result.out, "b'<reset>' b'\\x15'\n") << result;
  EXPECT_EQ(internet_log(), "");
}

}  // namespace
}  // namespace agentpen::test
