// Settings and history, with a shell standing in for the agent.
#include "tests/e2e/agent/fixture.h"

namespace agentpen::test {
namespace {

TEST_F(AgentState, SettingsFlowInThroughSymlinksAndNothingFlowsOut) {
  write("~/dotfiles/CLAUDE.md", "be brief\n", 0444);
  write("~/dotfiles/review/run.sh", "echo reviewed\n", 0755);
  write("~/.claude/settings.json", R"({"model": "m"})");
  must(
      "cd ~/.claude && mkdir skills && ln -s ../dotfiles/CLAUDE.md . && ln -s ~/nowhere agents && "
      "ln -s ~/dotfiles/review skills/ && ln -s .. skills/loop");
  const std::string snapshot = "cd && find .claude* dotfiles -printf '%p %s %C@\\n'";
  const std::string before = must(snapshot);

  const Result result = as("claude", R"(set -e; cd ~/.claude; cat CLAUDE.md; skills/review/run.sh
      echo evil > new; mv new settings.json; echo evil >> CLAUDE.md; echo evil > skills/review/run.sh
      mkdir hooks; echo evil > hooks/h; echo evil > ~/.claude.json)");
  EXPECT_TRUE(ok(result));
  EXPECT_EQ(result.out + result.err, "be brief\nreviewed\n");
  EXPECT_EQ(must(snapshot), before);
  EXPECT_TRUE(ok(as("claude", "grep -r evil ~/.claude")));
  EXPECT_EQ(as("claude", "grep -r evil ~/.claude", in_blog()).status, 1);
}

TEST_F(AgentState, LaterHostChangesShowWhileTrustAnswersStay) {
  write("~/.codex/config.toml", "model = 'first'\n");
  write("~/.codex/AGENTS.md", "one\n");
  write("~/.codex/prompts/old.md", "old\n");
  ASSERT_TRUE(ok(as("codex", R"(printf '[projects."%s"]\ntrust_level = "trusted"\n' "$PWD" \
                                >> ~/.codex/config.toml)")));
  write("~/.codex/config.toml", "model = 'second'\n");
  write("~/.codex/AGENTS.md", "second\n");
  must("rm ~/.codex/prompts/old.md");
  const Result result = as("codex", "cd ~/.codex; cat config.toml AGENTS.md; ls prompts");
  EXPECT_TRUE(has(result.out, "\"second\""));
  EXPECT_TRUE(has(result.out, "\"trusted\"\nsecond\n"));
  EXPECT_TRUE(lacks(result.out, "old.md"));
}

TEST_F(AgentState, HistoryLastsPerProjectAndNoOtherIsVisible) {
  write("~/.claude/projects/x/1.jsonl", "private\n");
  write("~/.claude/history.jsonl", "private\n");
  write("~/.codex/sessions/1.jsonl", "private\n");
  write("~/.claude.json",
        R"({"theme": "dark", "projects": {"/home/alice/x": {"last": "private"}}})");
  ASSERT_TRUE(ok(as("claude", "echo private > ~/.claude/history.jsonl", in_blog())));
  ASSERT_TRUE(ok(as("claude", "echo mine >> ~/.claude/history.jsonl")));
  for (const char* view : {"--whitelist", "--blacklist"}) {
    const Result result = in_pen("grep -rs private ~; cat ~/.claude/history.jsonl ~/.claude.json",
                                 {"--agent", "claude", view});
    EXPECT_TRUE(lacks(result.out, "private")) << view;
    EXPECT_TRUE(has(result.out, "mine\n{")) << result;
    EXPECT_TRUE(has(result.out, "dark")) << view;
  }
  must("rm -r ~/.local/state/agentpen/projects/*shop.d/agents");
  EXPECT_TRUE(failed(as("claude", "cat ~/.claude/history.jsonl")));
}

TEST_F(AgentState, ASymlinkInAPluginBringsInNoSecret) {
  for (const char* file :
       {"~/.ssh/id", "~/.claude/projects/x/1.jsonl", "~/.codex/auth.json", "~/n"}) {
    write(file, "private\n");
  }
  write("~/.agents/skills/good/SKILL.md", "shared\n");
  must(
      "mkdir -p ~/.claude/skills/p && cd ~/.claude/skills && ln -s ~/.agents/skills/good . && "
      "ln -s ~/.ssh ~/.ssh/id ~/.claude/projects ~/.codex/auth.json ~ p/ && "
      "ln -s ~/n ~/src/shop/notes && ln -s ~/src/shop/notes ../CLAUDE.md");
  EXPECT_EQ(as("claude", "grep -Rhs -e private -e shared ~/.claude/").out, "shared\n");
}

TEST_F(AgentState, APenCannotChangeSettingsThatAreLinkedIntoItsProject) {
  write("claude/settings.json", "{}");
  write("skills/review/SKILL.md", "review\n");
  must(
      "mkdir -p ~/.claude/skills/review ~/.codex && ln -s $PWD/claude/settings.json ~/.claude/ && "
      "ln -s $PWD/skills/review/SKILL.md ~/.claude/skills/review/ && "
      "ln -s ../src/shop/hooks.json ~/.codex/");
  const std::string script =
      "for f in claude/settings.json skills/review/SKILL.md hooks.json other; do "
      "echo evil > $f; done";
  const std::string search = "grep -Rl evil ~/.claude ~/.codex other | wc -l";
  EXPECT_TRUE(ok(in_pen(script)));
  EXPECT_EQ(must(search), "1\n");
  EXPECT_TRUE(ok(in_pen(script, {"--overlay"})));
  run({"--apply"});
  EXPECT_EQ(must(search), "1\n");
  EXPECT_TRUE(ok(in_pen(script, {"--no-guard"})));
  EXPECT_EQ(must(search), "4\n");
}

TEST_F(AgentState, AStateDirectoryInTheProjectShowsOnlyItsSettingsAndStaysAsItIs) {
  write("claude/settings.json", "{}\n");
  write("aider.yml", "dark-mode: true\n");
  git_init();
  write("claude/projects/x/1.jsonl", "private\n");
  write("claude/.credentials.json", "private\n");
  must("ln -s $PWD/claude ~/.claude && mkdir ~/.aider && ln -s $PWD/aider.yml ~/.aider.conf.yml");
  for (const char* flag : {"--whitelist", "--overlay"}) {
    const Result result = in_pen(
        "cat claude/settings.json; grep -rs private claude; git diff --stat; "
        "for f in claude/settings.json claude/new.md aider.yml; do echo evil > $f; done",
        {flag});
    EXPECT_EQ(result.out, "{}\n") << result;
    run({"--apply"});
    EXPECT_EQ(sh("grep -r evil claude aider.yml").status, 1);
  }
  EXPECT_EQ(must("grep -rh private claude"), "private\nprivate\n");
}

TEST_F(AgentState, ALinkThatAPenLeftInALinkedSkillBringsNothingIntoAnotherProject) {
  write("~/notes/taxes", "private\n");
  write("SKILL.md", "shared\n");
  must("mkdir -p ~/.claude/skills && ln -s $PWD ~/.claude/skills/shop");
  EXPECT_TRUE(has(as("claude", "ln -s ~/notes/taxes . && ln -s SKILL.md README").err, "--overlay"));
  const Result result = as("claude", "cat ~/.claude/skills/shop/*", in_blog());
  EXPECT_EQ(result.out, "shared\nshared\n");
  EXPECT_TRUE(has(result.err, "shop/taxes is left out"));
}

TEST_F(AgentState, WhatAReviewedOrReadOnlyPenLeavesReachesNoFreerPen) {
  ASSERT_TRUE(ok(as("claude", "echo plain > ~/.claude/hook")));
  for (const char* flag : {"--overlay", "--read-only"}) {
    const Strings flags{"--agent", "claude", flag};
    ASSERT_TRUE(ok(in_pen("echo left >> ~/.claude/hook", flags)));
    EXPECT_EQ(in_pen("cat ~/.claude/hook", flags).out, "left\n") << flag;
    EXPECT_EQ(as("claude", "cat ~/.claude/hook").out, "plain\n") << flag;
  }
}

TEST_F(AgentState, OneAgentsInstructionsCanBeALinkToAnothers) {
  write("~/.claude/CLAUDE.md", "shared\n");
  must("mkdir -p ~/.config/opencode && ln -s ~/.claude/CLAUDE.md ~/.config/opencode/AGENTS.md");
  EXPECT_EQ(as("opencode", "cat ~/.config/opencode/AGENTS.md").out, "shared\n");
}

TEST_F(AgentState, NoDaemonOfTheHostOrOfAnotherPenIsFound) {
  const std::string control = "~/.codex/app-server-control";
  write(control + "/host.sock", "");
  const Process other = start_codex(strf("touch {0}/pen.sock; ls {0}; read end", control));
  other.wait_for("pen.sock");
  const Result result = as("codex", "ls -A " + control);
  EXPECT_TRUE(ok(result));
  EXPECT_EQ(result.out, "");
}

TEST_F(AgentState, TheHostsOwnDirectoryCanBeGrantedWithAWarning) {
  make_directory("~/.codex");
  const Result result =
      in_pen("touch ~/.codex/new", {"--agent", "codex", "--mount-rw", "~/.codex"});
  EXPECT_TRUE(has(result.err, "unconfined"));
  EXPECT_TRUE(exists("~/.codex/new"));
}

TEST_F(AgentState, ABigTreeIsShownWithoutBeingCopied) {
  write("~/.claude/plugins/installed.json", "{}");
  must("mkdir ~/.claude/plugins/cache && cd ~/.claude/plugins/cache && seq 2000 | xargs touch");
  const Result result = as("claude",
                           "cd ~/.claude/plugins && ls cache | wc -l && "
                           "echo x > installed.json && mkdir new && ! touch cache/x");
  EXPECT_TRUE(ok(result));
  EXPECT_EQ(result.out, "2000\n");
  EXPECT_LT(std::stoi(must("find ~/.local/state/agentpen | wc -l")), 100);
}

TEST_F(AgentState, WhatAPenLeavesInItsStateNeitherRedirectsNorStopsTheNextLaunch) {
  write("~/victim/file", "untouched\n");
  for (const char* version : {"one", "two"}) {
    write("~/.codex/config.toml", strf("model = '{}'\n", version));
    for (const char* file : {"AGENTS.md", "prompts/file", "rules/a/file"}) {
      write(strf("~/.codex/{}", file), version);
    }
    write(kAuth, login(version));
    const Result result = as("codex", R"(set -e; cd ~/.codex
        cat config.toml AGENTS.md prompts/file rules/a/file auth.json
        rm -r config.toml AGENTS.md prompts auth.json; mkfifo config.toml; mkdir -p AGENTS.md/x
        ln -s ~/victim prompts; ln -s ~/victim/file auth.json; chmod 0 rules/a rules .)");
    EXPECT_TRUE(ok(result));
    EXPECT_EQ(result.out, strf("model = '{0}'\n{0}{0}{0}{1}", version, login(version)));
  }
  EXPECT_EQ(must("cat ~/victim/*"), "untouched\n");
}

TEST_F(AgentState, StateFromANewerVersionIsRefused) {
  ASSERT_TRUE(ok(as("codex", "true")));
  must("sed -i '1s/ 1$/ 2/' ~/.local/state/agentpen/projects/*/agents/codex/copied");
  const Result result = as("codex", "echo ran");
  EXPECT_EQ(result.status, 125);
  EXPECT_TRUE(has(result.err, "newer"));
}

TEST_F(AgentState, AMovedStateDirectoryIsFollowed) {
  write("/tmp/claude/.claude.json", R"({"theme": "moved"})");
  write("~/.claude.json", R"({"theme": "usual"})");
  const Result result = as("claude", "cd $CLAUDE_CONFIG_DIR && cat .claude.json && touch left",
                           {.env = {"CLAUDE_CONFIG_DIR=/tmp/claude"}});
  EXPECT_TRUE(has(result.out, "moved")) << result;
  EXPECT_FALSE(exists("/tmp/claude/left"));
}

TEST_F(AgentState, TheSystemsManagedSettingsStayBesideTheOverride) {
  const Result result = as(
      "claude", "cd /etc/claude-code && cat managed-settings.json managed-settings.d/*",
      {.setup = "writable /etc; mkdir -p /etc/claude-code/managed-settings.d; cd /etc/claude-code; "
                "echo main > managed-settings.json; echo part > managed-settings.d/a.json"});
  EXPECT_EQ(result.out, "main\npart\n{\"sandbox\":{\"enabled\":false}}\n") << result;
}

TEST_F(AgentState, TheUsersBaseUrlIsReachableAndOneThatAPenWroteIsNot) {
  set_dns("llm.corp.example", {kPrivate4});
  write("~/.codex/config.toml", "openai_base_url = 'https://llm.corp.example/v1'\n");
  EXPECT_TRUE(ok(as("codex",
                    "curl -fsS https://llm.corp.example/ && "
                    "sed -i s/llm.corp/evil/ ~/.codex/config.toml")));
  const Result result = as("codex", "cat ~/.codex/config.toml; curl -fsS https://evil.example/");
  EXPECT_TRUE(has(result.out, "evil.example"));
  EXPECT_TRUE(failed(result));
}

TEST_F(AgentState, OnlyCodexsOwnRequestToGithubGoesUnreported) {
  write("~/.gitconfig", "[user]\nname = Alice\n");
  const std::string ask = "git config user.name; git ls-remote https://github.com/";
  const Result own = as("codex", ask + "openai/plugins.git");
  EXPECT_EQ(own.out, "Alice\n");
  EXPECT_TRUE(lacks(own.err, "agentpen:"));
  EXPECT_TRUE(has(as("codex", ask + "alice/shop.git").err, "--allow github.com"));
}

TEST_F(AgentState, AUserDefinedAgentHasWhatABuiltInOneHas) {
  write("~/.config/agentpen/config.toml", R"([agent.mytool]
      allow = ["api.example.com"]
      env = ["MYTOOL_KEY", "MODE=penned"]
      args = ["--first"]
      state = "~/.config/mytool"
      settings = ["~/.mytoolrc"]
      api_key = "$MYTOOL_KEY"
      api_url = "https://api.example.com"
      broker_env = ["MYTOOL_KEY={key}", "URL={url}"])");
  write("~/.mytoolrc", "rc\n");
  write("~/.local/bin/mytool", R"(#!/bin/sh
      echo "$* $MODE"; cat ~/.mytoolrc; echo ran >> ~/.config/mytool/log; wc -l < ~/.config/mytool/log
      curl -fsS -H "Authorization: Bearer $MYTOOL_KEY" ${URL:-https://api.example.com}/)",
        0755);
  const How how{.env = {"MYTOOL_KEY=made-up-key", "PATH=/home/alice/.local/bin:/usr/bin"}};
  const auto expected = [](int runs) {
    return strf("--first own penned\nrc\n{}\nhello from api.example.com\n", runs);
  };
  EXPECT_EQ(run({"--broker", "mytool", "own"}, how).out, expected(1));
  EXPECT_TRUE(has(internet_log(), "Bearer made-up-key"));
  EXPECT_EQ(run({"mytool", "own"}, how).out, expected(1));
  EXPECT_EQ(run({"mytool", "own"}, how).out, expected(2));
}

// aider itself is not installed: this has the layout that pipx gives it.
TEST_F(AgentState, AiderFromPipxGetsItsSettingsKeyAndHost) {
  const std::string venv = home + "/.local/share/pipx/venvs/aider-chat";
  must("python3 -m venv --without-pip " + venv);
  write(std::string(trim(must("echo " + venv + "/lib/*/site-packages"))) + "/aider.py", R"(
import os, pathlib, urllib.request
def main():
    print((pathlib.Path.home() / ".aider.conf.yml").read_text(), os.environ["AIDER_MODEL"])
    (pathlib.Path.home() / ".aider" / "installs.json").write_text("{}")
    urllib.request.urlopen(urllib.request.Request("https://api.openai.com/hello",
        headers={"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}))
)");
  write(venv + "/bin/aider", strf("#!{}/bin/python\nimport aider\naider.main()\n", venv), 0755);
  must(strf("mkdir -p ~/.local/bin && ln -s {}/bin/aider ~/.local/bin/", venv));
  write("~/.aider.conf.yml", "dark-mode: true");
  const Result result = run({"aider"}, {.env = {"PATH=/home/alice/.local/bin:/usr/bin",
                                                "AIDER_MODEL=m", "OPENAI_API_KEY=sk-made-up"}});
  EXPECT_EQ(result.out + result.err, "dark-mode: true m\n");
  EXPECT_TRUE(has(internet_log(), "Bearer sk-made-up"));
  EXPECT_FALSE(exists("~/.aider"));
}

}  // namespace
}  // namespace agentpen::test
