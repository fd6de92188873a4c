// The command line and the config, through the real binary.
#include "tests/e2e/cli/config_file.h"
#include "tests/world/world.h"

namespace agentpen::test {
namespace {

class CommandLine : public World {};
class Config : public World {};

TEST_F(CommandLine, TheCommandGetsItsArgumentsUntouched) {
  const Result result = run({"--quiet", "printf", "<%s>", "--help", "--d", "", "a b", "--", "-C"});
  EXPECT_EQ(result.out, "<--help><--d><><a b><--><-C>");
  EXPECT_EQ(result.err, "");
}

TEST_F(CommandLine, WrongUsageExits125AndRunsNothing) {
  for (const Strings& flags : std::vector<Strings>{{"--dry"},
                                                   {"--net", "closed"},
                                                   {"--profile", "nobody"},
                                                   {"--agent", "nobody"},
                                                   {"--project", "absent"},
                                                   {"--project", "~"},
                                                   {"--mount", "absent"},
                                                   {"--allow", "127.0.0.1"},
                                                   {"--allow", "@nothing"},
                                                   {"--timeout", "soon"},
                                                   {"--list"},
                                                   {"--\x1b[2J"}}) {
    const Result result = in_pen("touch ran", flags);
    EXPECT_EQ(result.status, 125) << flags.back() << result;
    EXPECT_EQ(result.out, "");
    EXPECT_TRUE(result.err.starts_with("agentpen: ")) << result;
    EXPECT_TRUE(lacks(result.err, "\x1b"));
  }
  EXPECT_EQ(run({}).status, 125);
  EXPECT_FALSE(exists("ran"));
  EXPECT_TRUE(ok(in_pen("touch ran")));
  EXPECT_TRUE(exists("ran"));
}

TEST_F(CommandLine, BothSpellingsOfAnOptionGrantTheSame) {
  write("~/data/in", "data\n");
  make_directory("~/out");
  make_directory("~/src/other");
  const std::string script = "cat ~/data/in; touch ~/data/no; echo $A $B >>~/out/file; pwd";
  const How how{.env = {"B=host"}};
  for (const char* flags : {"--mount=~/data --mount-rw ~/out --env A=1 --env B --project ../other",
                            "--ro ~/data --rw ~/out --setenv A=1 --setenv B --context-dir ../other",
                            "-mount ~/data -mount-rw ~/out -env A=1 -env B -C ../other"}) {
    EXPECT_EQ(in_pen(script, split(flags, ' '), how).out, "data\n/home/alice/src/other\n") << flags;
  }
  EXPECT_EQ(in_pen(script, {}, how).out, project + "\n");
  EXPECT_EQ(read("~/out/file"), "1 host\n1 host\n1 host\n");
  EXPECT_FALSE(exists("~/data/no"));
}

TEST_F(CommandLine, AProxysPasswordIsNeverPrinted) {
  for (const char* url : {"http://u:hunter2@proxy.example:3128", "gopher://u:hunter2@proxy.example",
                          "http://u:hunter2@proxy.example:port", "http://u:hunter2"}) {
    const Result result =
        run({"--upstream-proxy", url, "--allow", "a.example", "--dry-run", "true"});
    EXPECT_NE(result.out + result.err, "");
    EXPECT_TRUE(lacks(result.out + result.err, "hunter2"));
  }
}

TEST_F(Config, GrantsApplyAndDryRunNamesTheirLines) {
  write("~/data/in", "data\n");
  write(kConfigFile, "ro = ['~/absent']\nmount = '~/data'\nallow = ['a.example']\n");
  const std::string script = "cat ~/data/in && curl -sS https://a.example/";
  const Result result = in_pen(script);
  EXPECT_EQ(result.out, "data\nhello from a.example\n") << result;
  EXPECT_EQ(result.err, "");
  EXPECT_TRUE(failed(in_pen(script, {"--no-config"})));
  EXPECT_TRUE(has(must("agentpen --dry-run true | grep /data"), "config.toml:2"));
  EXPECT_TRUE(has(must("agentpen --dry-run true | grep a.example"), "config.toml:3"));
}

TEST_F(Config, AnUntidyFileGivesTheSamePlanAsACleanOne) {
  const std::string rules = "agentpen --dry-run true | grep a.example";
  write(kConfigFile, "allow = [\"a.example\"]\n");
  const std::string clean = must(rules);
  for (const char* text : {"\xef\xbb\xbf"
                           "allow = [\"a.example\"]\r\n",
                           "allow = ' A.Example. '", "allow = ['https://a.example/']"}) {
    write(kConfigFile, text);
    EXPECT_EQ(must(rules), clean) << text;
  }
}

TEST_F(Config, AMistakeStopsTheLaunchAtItsLineAndAnUnknownKeyWarns) {
  for (const char* line :
       {"alow = ['a.example']", "allow = a.example", "allow = ['*.com']", "deny = ['a b']",
        "presets.x = '10.0.0.1'\nallow = '@x'", "agent.sh.allow = ['localhost']"}) {
    write(kConfigFile, std::string("\n") + line);
    const Result result = in_pen("touch ran");
    EXPECT_EQ(result.status, 125) << line;
    EXPECT_TRUE(has(result.err, "~/.config/agentpen/config.toml:2"));
  }
  EXPECT_FALSE(exists("ran"));
  write(kConfigFile, "colour = 'blue'");
  EXPECT_TRUE(has(in_pen("touch ran").err, "config.toml:1: unknown key colour"));
  EXPECT_TRUE(exists("ran"));
  EXPECT_TRUE(has(in_pen("true", {"--quiet"}).err, "unknown key colour"));
}

TEST_F(Config, WhatIsNoSmallRegularFileIsRefusedWithoutWaiting) {
  must("mkfifo fifo; truncate -s 1T huge; touch locked; chmod 0 locked");
  for (const auto& [file, cause] : {std::pair{"fifo", "not a regular file"},
                                    {"/dev/zero", "not a regular file"},
                                    {"huge", "larger than 1 MiB"},
                                    {"locked", "cannot be read"}}) {
    const Result result = run({"--config", file, "true"});
    EXPECT_EQ(result.status, 125);
    EXPECT_TRUE(has(result.err, cause));
  }
}

TEST_F(Config, OneThatIsOutOfReachIsNotTakenForAbsent) {
  write(kConfigFile, "read-only = true");
  must("chmod 0 ~/.config/agentpen");
  EXPECT_TRUE(has(in_pen("touch ran").err, "closed to you"));
  must("cd ~/.config; chmod 700 agentpen; rm -r agentpen; ln -s moved agentpen");
  EXPECT_TRUE(has(in_pen("touch ran").err, "dangling"));
  EXPECT_FALSE(exists("ran"));
  must("mkdir -m 700 ~/.config/moved");
  EXPECT_TRUE(ok(in_pen("touch ran")));
}

TEST_F(Config, AProjectsTableHidesTheSamePathWhereverThePenStarts) {
  write("deploy/keys/prod", "made-up key");
  const std::string script = "cat ~/src/shop/deploy/keys/prod";
  const How below{.directory = project + "/deploy"};
  EXPECT_TRUE(ok(in_pen(script, {}, below)));
  for (const char* roots : {"", "context_roots = '~/src'"}) {
    write(kConfigFile, strf("{}\n[projects.'~/src/shop']\nhide = 'deploy/keys'", roots));
    EXPECT_EQ(in_pen(script).status, 1) << roots;
    EXPECT_EQ(in_pen(script, {}, below).status, 1) << roots;
  }
}

TEST_F(Config, AProjectCannotSupplyItsOwnPolicy) {
  write("~/data/in", "data\n");
  write("policy.toml", "ro = '~/data'");
  must("mkdir -p ~/.config/agentpen; ln -s $PWD/policy.toml ~/.config/agentpen/config.toml");
  const Result result = in_pen("cat ~/data/in");
  EXPECT_EQ(result.status, 125);
  EXPECT_TRUE(has(result.err, "--config"));
  EXPECT_EQ(in_pen("cat ~/data/in", {"--config", "policy.toml"}).out, "data\n");
}

TEST_F(Config, AContextRootIsTheProjectAndTheDirectoryStays) {
  make_directory("~/src/sibling");
  const std::string script = "pwd; touch ../sibling/made";
  EXPECT_TRUE(failed(in_pen(script)));
  write(kConfigFile, "context_roots = ['~/src']");
  EXPECT_TRUE(failed(in_pen(script, {"-C", "."})));
  EXPECT_EQ(in_pen(script).out, project + "\n");
  EXPECT_TRUE(exists("~/src/sibling/made"));
}

TEST_F(Config, AgentLockersFileWorksUnchanged) {
  write("~/bin/codex", "#!/bin/sh\necho \"$@\"\n", 0755);
  write(
      kConfigFile,
      "allow_parent_git = false\ncontext_roots = [\"~/elsewhere\"]\n"
      "[claude]\nargs = [\"--verbose\"]\n[codex]\nargs = [\"--search\"]\n[opencode]\nargs = []\n");
  const Result result = run({"--no-allow-parent-git", "codex", "mine"},
                            {.env = {"PATH=" + home + "/bin:/usr/bin:/bin"}});
  EXPECT_TRUE(has(result.out, "--search mine\n")) << result;
  EXPECT_TRUE(lacks(result.err, "config.toml"));
}

TEST_F(Config, AgentSandboxsFileWorksUnchanged) {
  write("~/.aws/config", "region\n");
  write(kConfigFile,
        "whitelist = true\nhardened = true\nunshare-net = true\nro = [\"~/.aws\"]\n"
        "[profile.look]\nblacklist = true\nrw = [\"/var/run/absent.sock\"]\n"
        "command = [\"cat\", \"/home/alice/.aws/config\"]\n");
  const Result result = run({"--profile", "look"});
  EXPECT_EQ(result.out, "region\n") << result;
  EXPECT_TRUE(lacks(result.err, "config.toml"));
}

TEST_F(Config, ParanoidHoldsWritesAndKeepsALog) {
  const Result result = in_pen("echo new >file", {"--profile", "paranoid"});
  EXPECT_TRUE(ok(result));
  EXPECT_FALSE(exists("file"));
  EXPECT_TRUE(ok(sh("grep -rq '\"launch\"' ~/.local/state/agentpen --include='*.jsonl'")));
  EXPECT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(read("file"), "new\n");
}

}  // namespace
}  // namespace agentpen::test
