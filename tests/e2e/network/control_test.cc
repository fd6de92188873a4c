// The exit summary, --list, --grant, --log, --audit and corporate proxies.
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/e2e/network/scripts.h"

namespace agentpen::test {
namespace {

using Json = nlohmann::json;

constexpr const char* kFetch = "curl -s https://a.example.com; ";

class Control : public World {
 protected:
  static Json pens() { return Json::parse(run({"--list", "--json"}).out).at("pens"); }
  static std::string socket_name() {
    return strf("agentpen/{}/{}", getuid(), pens().at(0).at("id").get<std::string>());
  }
  static std::vector<Json> records(std::string_view file, std::string_view event) {
    std::vector<Json> found;
    for (const std::string& line : split(trim(read(file)), '\n')) {
      Json record = Json::parse(line);
      EXPECT_EQ(record.at("version"), 1);
      if (record.at("event") == event) found.push_back(std::move(record));
    }
    return found;
  }
};

TEST_F(Control, TheSummaryNamesTheFlagsThatThenWork) {
  set_dns("wiki.corp.example", {kPrivate4});
  const std::string script =
      "curl -s https://other.example.com http://a.example.com https://wiki.corp.example";
  const Strings rules{"--allow", "a.example.com", "--allow", "wiki.corp.example"};
  const Result refused = in_pen(script, rules);
  EXPECT_EQ(split(trim(refused.err), '\n').size(), 4U) << refused;
  Strings flags = rules;
  for (const std::string& line : split(refused.err, '\n')) {
    if (line.find("; add ") == line.npos) continue;
    for (std::string& word : split(line.substr(line.find("; add ") + 6), ' '))
      flags.push_back(word);
  }
  const Result allowed = in_pen(script, flags);
  EXPECT_EQ(
      allowed.out + allowed.err,
      "hello from other.example.com\nhello from a.example.com\nhello from wiki.corp.example\n");
  EXPECT_EQ(in_pen(script, {"--quiet"}).err, "");
}

TEST_F(Control, LookingUpThePensOwnNameNeedsNoAttention) {
  const Result result = in_pen("getent hosts $(hostname)");
  EXPECT_TRUE(ok(result));
  EXPECT_EQ(result.err, "");
}

TEST_F(Control, AGrantTakesEffectAtOnceInThisProjectsPensOnly) {
  make_directory("~/src/other");
  const std::string script = strf("{0}{1}{0}", kFetch, kPause);
  Process ours = start_in_pen(script);
  Process theirs = start_in_pen(script, {}, {.directory = "~/src/other"});
  ours.wait_for("waiting");
  theirs.wait_for("waiting");
  const Result listed = run({"--list"});
  EXPECT_TRUE(has(listed.out, project));
  EXPECT_TRUE(has(listed.out, "/src/other"));
  EXPECT_TRUE(has(listed.out, "agentpen --grant a.example.com"));
  EXPECT_EQ(pens().at(0).at("refused").at(0).at("target"), "a.example.com");

  EXPECT_TRUE(ok(run({"--grant", "a.example.com"})));
  ours.send("\n");
  theirs.send("\n");
  const Result granted = ours.wait();
  EXPECT_EQ(granted.out + granted.err, "waiting\nhello from a.example.com\n");
  EXPECT_EQ(theirs.wait().out, "waiting\n");
  EXPECT_TRUE(pens().empty());
}

TEST_F(Control, AGrantThatCannotWorkSaysWhy) {
  EXPECT_TRUE(has(run({"--grant", "a.example.com"}).err, "no pen is running in " + project));
  Process running = start_in_pen(strf("{}{}", kPause, kFetch), {"--deny", "*.example.com"});
  running.wait_for("waiting");
  for (const auto& [rule, cause] :
       {std::pair{"a.example.com", "is denied"}, std::pair{"*.com", "anyone can register"}}) {
    const Result result = run({"--grant", rule});
    EXPECT_EQ(result.status, 125);
    EXPECT_TRUE(has(result.err, cause));
  }
  running.send("\n");
  EXPECT_EQ(running.wait().out, "waiting\n");
}

TEST_F(Control, ASuspendedPenIsListedAndGetsItsGrantWhenItResumes) {
  Process running = start_in_pen(strf("{}{}", kPause, kFetch));
  running.wait_for("waiting");
  running.signal(SIGSTOP);
  ASSERT_TRUE(wait_until([&] { return has(read(strf("/proc/{}/stat", running.pid())), ") T"); }));
  EXPECT_TRUE(has(run({"--list"}).out, "suspended"));
  EXPECT_TRUE(has(run({"--grant", "a.example.com"}).err, "when it resumes"));
  running.signal(SIGCONT);
  EXPECT_EQ(pens().at(0).at("granted"), Json::array({"a.example.com"}));
  running.send("\n");
  EXPECT_TRUE(has(running.wait().out, "hello from a.example.com"));
}

TEST_F(Control, NoPenCanReachTheChannelInAnyView) {
  const Process running = start_in_pen(kPause);
  running.wait_for("waiting");
  const std::string call = peer("call " + socket_name());
  EXPECT_TRUE(has(must(call), project));
  for (const Strings& flags : {Strings{}, {"--blacklist"}, {"--blacklist", "--net", "open"}}) {
    const Result result = in_pen(call + "; " + peer("call agentpen/$(id -u)/$AGENTPEN"), flags);
    EXPECT_EQ(result.out, "ECONNREFUSED\nECONNREFUSED\n") << result;
  }
}

TEST_F(Control, AnotherUserGetsNoAnswer) {
  const Process running = start_in_pen(kPause);
  running.wait_for("waiting");
  if (!has_real_root()) GTEST_SKIP() << "a world that was not started by root has only one user";
  EXPECT_EQ(must(peer("call " + socket_name()), {.root = true}), "closed\n");
}

TEST_F(Control, AKilledPenLeavesNoChannelAndNoPublishedPort) {
  Process running = start_in_pen(kPause, {"--publish", "3000"});
  running.wait_for("waiting");
  running.signal(SIGKILL);
  running.wait();
  EXPECT_TRUE(wait_until([] { return lacks(read("/proc/net/unix"), "agentpen"); }));
  EXPECT_TRUE(ok(in_pen("true", {"--publish", "3000"})));
}

TEST_F(Control, TheLogRecordsTheLaunchEachAttemptAndTheExit) {
  in_pen("curl -s https://a.example.com/bytes/100000 https://other.example.com >/dev/null; exit 3",
         {"--allow", "a.example.com", "--log", path("~/run.jsonl")});
  EXPECT_EQ(records("~/run.jsonl", "launch").at(0).at("project"), project);
  const Json refused = records("~/run.jsonl", "lookup").back();
  EXPECT_EQ(refused.at("name"), "other.example.com");
  EXPECT_EQ(refused.at("verdict"), "not_listed");
  const Json connection = records("~/run.jsonl", "connection").at(0);
  EXPECT_EQ(connection.at("name"), "a.example.com");
  EXPECT_EQ(connection.at("port"), 443);
  EXPECT_EQ(connection.at("verdict"), "allowed");
  EXPECT_GT(connection.at("sent"), 0);
  EXPECT_GT(connection.at("received"), 100000);
  EXPECT_EQ(records("~/run.jsonl", "exit").at(0).at("status"), 3);

  in_pen("true", {"--log", path("~/run.jsonl")});
  EXPECT_EQ(records("~/run.jsonl", "launch").size(), 2U);
}

TEST_F(Control, ThePenCannotChangeALogInItsProject) {
  make_directory("logs");
  const Result result = in_pen(
      "echo forged >> logs/run.jsonl || echo append; rm -f logs/run.jsonl || echo remove; "
      "mv logs gone || echo rename; touch logs/other && echo others",
      {"--log", "logs/run.jsonl"});
  EXPECT_EQ(result.out, "append\nremove\nrename\nothers\n") << result;
  EXPECT_EQ(records("logs/run.jsonl", "exit").size(), 1U);
}

TEST_F(Control, TheLogIsNotWrittenThroughWhatAPenLeftInItsPlace) {
  must("ln -s ../../.profile link.jsonl; mkfifo fifo.jsonl");
  for (const char* name : {"link.jsonl", "fifo.jsonl"}) {
    EXPECT_EQ(in_pen("true", {"--log", name}).status, 125) << name;
  }
  EXPECT_FALSE(exists("~/.profile"));
}

TEST_F(Control, TheLogAndTheSummaryAreBoundedUnderAFlood) {
  const Result result = in_pen(peer("flood 6000; ") + kFetch,
                               {"--allow", "a.example.com", "--log", path("~/run.jsonl")});
  EXPECT_LT(split(result.err, '\n').size(), 16U);
  EXPECT_LT(read("~/run.jsonl").size(), 1'100'000U);
  EXPECT_EQ(records("~/run.jsonl", "connection").size(), 1U);
  EXPECT_GT(records("~/run.jsonl", "exit").at(0).at("dropped"), 0);
}

TEST_F(Control, AnAuditEndsWithConfigLinesThatThenWork) {
  const std::string script = "curl -s https://a.example.com http://b.example.com:8080";
  const std::string expected = "hello from a.example.com\nhello from b.example.com:8080\n";
  const Result audit = in_pen(script, {"--audit"});
  EXPECT_EQ(audit.out, expected) << audit;
  EXPECT_EQ(in_pen(script).out, "");
  write("~/.config/agentpen/config.toml", audit.err.substr(audit.err.find('\n')));
  const Result result = in_pen(script);
  EXPECT_EQ(result.out + result.err, expected);
}

TEST_F(Control, ACorporateProxyIsUsedAfterThePolicyAndItsPasswordStaysOutside) {
  const Process proxy = serve("exec " + peer(strf("proxy {} 3128 me:s3cr@t {}", kSpare4, kOrigin4)),
                              3128, {.net = Net::internet});
  const auto settings = [](const char* password) {
    return How{.env = {strf("HTTPS_PROXY=http://me:{}@{}:3128", password, kSpare4),
                       "NO_PROXY=direct.example.com"}};
  };
  const Strings flags{"--verbose",     "--log",   path("~/run.jsonl"), "--allow",
                      "a.example.com", "--allow", "direct.example.com"};
  const Result result = in_pen(
      "curl -s https://a.example.com https://direct.example.com https://other.example.com; "
      "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline",
      flags, settings("s3cr%40t"));
  EXPECT_TRUE(has(result.out, "hello from a.example.com\nhello from direct.example.com\n"));
  EXPECT_EQ(proxy.out(), "listening\nCONNECT a.example.com:443\n");

  const Result wrong = in_pen(kFetch, flags, settings("s3cr0ld"));
  EXPECT_TRUE(has(wrong.err, "407"));
  const Result plan = run({"--dry-run", "true"}, settings("s3cr%40t"));
  EXPECT_TRUE(has(plan.out, ":3128"));
  EXPECT_TRUE(lacks(result.out + result.err + wrong.err + plan.out + read("~/run.jsonl"), "s3cr"));
}

}  // namespace
}  // namespace agentpen::test
