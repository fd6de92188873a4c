// The other tests mean something only if the world is what they take it for.
#include <csignal>

#include "tests/world/terminal.h"

namespace agentpen::test {
namespace {

using TestWorld = World;

TEST_F(TestWorld, CommandsRunAsAnUnprivilegedUser) {
  EXPECT_EQ(must("id -un; pwd"), "alice\n/home/alice/src/shop\n");
  EXPECT_NE(must("id -u"), "0\n");
  EXPECT_TRUE(has(must("cat /proc/self/status"), "CapPrm:\t0000000000000000"));
  EXPECT_TRUE(ok(sh("test -w /dev/net/tun")));
  EXPECT_EQ(must("id -u", {.root = true}), "0\n");
}

TEST_F(TestWorld, TheMachinesSystemChangesOnlyInAPrivateCopy) {
  EXPECT_TRUE(failed(sh("test -w /usr/bin", {.root = true})));
  EXPECT_EQ(must("cat /usr/bin/mark", {.setup = "writable /usr/bin; echo x > /usr/bin/mark"}),
            "x\n");
  EXPECT_FALSE(exists("/usr/bin/mark"));
}

TEST_F(TestWorld, TheOriginAnswersForAnyNameOnBothFamilies) {
  EXPECT_EQ(must("curl -sS4 https://a.example.com"), "hello from a.example.com\n");
  EXPECT_EQ(must("curl -sS6 https://b.example.com/address"), strf("{}\n", kOrigin6));
  EXPECT_TRUE(has(internet_log(), R"("sni": "b.example.com")"));
  EXPECT_TRUE(failed(sh("curl -sS http://a.example.com", {.net = Net::offline})));
}

TEST_F(TestWorld, ANameCanLeadToATestsOwnServer) {
  write("page", "mine");
  set_dns("own.example.com", {kSpare4});
  const Process server =
      serve(strf("python3 -m http.server -b {} 80", kSpare4), 80, {.net = Net::internet});
  EXPECT_EQ(must("curl -sS http://own.example.com/page"), "mine");
}

TEST_F(TestWorld, StreamsAndStatusesComeThrough) {
  const std::string large(1'000'000, 'x');
  EXPECT_EQ(must("cat", {.input = large}).size(), large.size());
  Process process = start_sh("read line; echo \"got $line\" >&2; exec cat");
  process.send("it\n");
  process.wait_for("got it");
  process.signal(SIGKILL);
  EXPECT_EQ(process.wait().status, 137);
}

TEST_F(TestWorld, BothTerminalsRunAShell) {
  Pty pty = Pty::shell();
  pty.send("stty size; exit 3\n");
  pty.expect("24 80");
  EXPECT_EQ(pty.wait(), 3);
  const Tmux tmux;
  tmux.resize(30, 100);
  tmux.enter("echo $((6 * 7))");
  EXPECT_TRUE(has(tmux.expect("42"), "ready> echo"));
}

TEST_F(TestWorld, TheNewerPastaTakesThePlaceOfTheSystems) {
  if (new_pasta().empty()) GTEST_SKIP() << kNoNewPasta;
  EXPECT_TRUE(ok(sh("cmp /usr/bin/pasta /opt/world/tools/passt/bin/pasta && pasta --version",
                    {.setup = new_pasta()})));
}

}  // namespace
}  // namespace agentpen::test
