// How a profile and a project are chosen.
#include "tests/unit/cli/parsing.h"

namespace agentpen::cli {
namespace {

using testing::HasSubstr;

TEST_F(Profiles, ACommandIsUsedWhenNoneIsGiven) {
  config("command = 'codex'\n[profile.p]\ncommand = ['claude', '-c']\n");
  EXPECT_EQ(request("").command, Strings{"codex"});
  EXPECT_EQ(request("--profile p").command, (Strings{"claude", "-c"}));
  EXPECT_EQ(request("--profile p sh").command, Strings{"sh"});
}

TEST_F(Profiles, ParanoidHoldsBrokersLogsAndLimits) {
  host.file("/proc/meminfo", "MemTotal:       16777216 kB\nMemFree: 1 kB\n");
  host.file("/sys/devices/system/cpu/online", "0-6,9\n");
  const Request got = request("--profile paranoid true");
  EXPECT_TRUE(got.overlay && got.broker->value && got.always_log);
  EXPECT_EQ(got.memory_bytes->value, 12ULL << 30U);
  EXPECT_EQ(got.millicpus->value, 6000U);
  for (const auto& limit :
       {got.timeout_ms, got.memory_bytes, got.millicpus, got.pids, got.upload_bytes}) {
    EXPECT_FALSE(limit.value().required);
  }
  EXPECT_FALSE(request("--profile paranoid --no-broker true").broker->value);
}

TEST_F(Profiles, ParanoidUndoesEverydayRelaxationsAndKeepsOwnLimits) {
  config(
      "share-net = true\nblacklist = true\nguard = false\nseccomp = false\naudit = true\n"
      "allow-nested = true\nallow-ptrace = true\noverlay = false\npids = 99\n");
  const Request got = request("--profile paranoid true");
  EXPECT_EQ(got.net, Net::gated);
  EXPECT_EQ(got.view, View::whitelist);
  EXPECT_TRUE(got.guard && got.seccomp && got.overlay);
  EXPECT_FALSE(got.audit || got.allow_nested || got.allow_ptrace);
  EXPECT_EQ(got.pids->value, 99U);
  EXPECT_TRUE(got.pids->required);
}

TEST_F(Profiles, OneCanBuildOnAnotherButNotOnItself) {
  config(
      "[profile.paranoid]\npids = 5\ncpus = 5\n[profile.mine]\nprofile = 'paranoid'\npids = 7\n"
      "[profile.a]\nprofile = 'b'\n[profile.b]\nprofile = 'a'\n"
      "[projects.'~/src']\nprofile = 'mine'\n");
  const Request got = request();
  EXPECT_EQ(got.profile, "mine");
  EXPECT_TRUE(got.overlay);
  EXPECT_EQ(got.pids->value, 7U);
  EXPECT_EQ(got.millicpus->value, 5000U);
  EXPECT_FALSE(request("--profile untrusted true").overlay);
  EXPECT_THAT(refusal("--profile a true"), HasSubstr("builds on itself"));
}

TEST_F(Projects, TheDeepestContextRootWinsByWholeComponents) {
  config("context_roots = ['~/dev/x', '~/link', '~/absent']\n");
  host.symlink("/home/alice/link", "dev");
  enter("/home/alice/dev/x/src");
  EXPECT_EQ(request().project, "/home/alice/dev/x");
  EXPECT_EQ(request().working_directory, "/home/alice/dev/x/src");
  EXPECT_EQ(request("-C . true").project, "/home/alice/dev/x/src");
  enter("/home/alice/dev/xy");
  EXPECT_EQ(request().project, "/home/alice/dev");
  enter("/home/alice/development");
  EXPECT_EQ(request().project, "/home/alice/development");
  EXPECT_EQ(request("-C ~/link true").working_directory, "/home/alice/dev");
}

TEST_F(Projects, ATableBelowAContextRootStillApplies) {
  config("context_roots = '~/src'\n[projects.'~/src/shop']\nprofile = 'paranoid'\n");
  EXPECT_EQ(request().profile, "paranoid");
  enter("/home/alice/src/other");
  EXPECT_EQ(request().profile, "untrusted");
}

TEST_F(Projects, ASymlinkThatLeadsUpWidensNothing) {
  config("context_roots = '~/src/shop/web'\n[projects.'~/src/shop/web']\nallow = 'a'\n");
  host.symlink("/home/alice/src/shop/web", "..");
  EXPECT_EQ(request().project, "/home/alice/src/shop");
  EXPECT_TRUE(request().allow.empty());
}

TEST_F(Projects, PolicyIsReadFromTheProjectOnlyWhenNamed) {
  host.file("/home/alice/src/shop/agentpen.toml", "share-net = true\nproject = '/srv'\n");
  host.directory("/srv");
  EXPECT_EQ(request().net, Net::gated);
  host.symlink(kConfig, "/home/alice/src/shop/agentpen.toml");
  EXPECT_THAT(refusal(), HasSubstr("must not set its own policy"));
  EXPECT_EQ(request("--no-config true").net, Net::gated);
  EXPECT_EQ(request("--config agentpen.toml true").net, Net::open);
  enter("/home/alice");
  EXPECT_EQ(refusal("--check"), "accepted");
}

}  // namespace
}  // namespace agentpen::cli
