// Settings, history and the login, with a shell standing in for the agent.
#include <csignal>

#include "tests/world/world.h"

namespace agentpen::test {
namespace {

constexpr const char* kAuth = "~/.codex/auth.json";

class AgentState : public World {
 protected:
  AgentState() { make_directory("~/src/blog"); }

  static Result as(const std::string& agent, const std::string& script, const How& how = {}) {
    return in_pen(script, {"--agent", agent}, how);
  }
  static How in_blog() { return {.directory = "~/src/blog"}; }

  static std::string login(std::string_view refresh, std::string_view account = "acct") {
    return strf(R"({{"tokens":{{"access_token":"a","refresh_token":"{}","account_id":"{}"}}}})",
                refresh, account);
  }
  // A script that saves by rename, as codex does.
  static std::string saving(const std::string& text) {
    return strf("echo {} > ~/.codex/new && mv ~/.codex/new ~/.codex/auth.json; ",
                shell_quote(text));
  }
  static std::string awaiting(std::string_view token) {
    return strf("until grep -qs {0} ~/.codex/auth.json; do sleep 0.05; done; echo got {0}; ",
                token);
  }
  static Process start_codex(const std::string& script, const How& how = {}) {
    Process pen = start_in_pen("echo started; " + script, {"--agent", "codex"}, how);
    pen.wait_for("started");
    return pen;
  }
  static bool host_gets(std::string_view token) {
    return wait_until([&] { return exists(kAuth) && has(read(kAuth), token); });
  }
  // The child of the supervisor that has an inotify descriptor.
  static pid_t keeper_of(const Process& pen) {
    return std::stoi(
        must(strf("for p in $(cat /proc/{0}/task/{0}/children); do "
                  "ls -l /proc/$p/fd 2>/dev/null | grep -q inotify && echo $p; done; :",
                  pen.pid())));
  }
};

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

TEST_F(AgentState, ARefreshReachesTheHostAndOtherPensAndComesBack) {
  write(kAuth, login("r0"));
  const std::string follows = awaiting("r1") + awaiting("r2");
  Process other = start_codex(follows, in_blog());
  Process twin = start_codex(follows);
  Process pen = start_codex(saving(login("r1")) + awaiting("r2"));
  ASSERT_TRUE(host_gets("r1"));
  EXPECT_EQ(must("stat -c %a ~/.codex/auth.json; ls -A ~/.codex"), "600\nauth.json\n");
  other.wait_for("got r1");
  twin.wait_for("got r1");
  must(saving(login("r2")));
  for (Process* each : {&other, &twin, &pen}) {
    const Result result = each->wait();
    EXPECT_TRUE(ok(result));
    EXPECT_EQ(result.err, "");
  }
  EXPECT_EQ(sh("grep -r refresh_token ~/.local/state/agentpen").status, 1);
}

TEST_F(AgentState, ARefreshSurvivesSigkillOfTheSupervisorOrOfBothProcesses) {
  for (const bool both : {false, true}) {
    write(kAuth, login("r0"));
    Process pen = start_codex("read go; " + saving(login("r1")) + "echo saved; read end");
    const pid_t keeper = keeper_of(pen);
    kill(keeper, SIGSTOP);
    pen.send("\n");
    pen.wait_for("saved");
    pen.signal(SIGKILL);
    kill(keeper, both ? SIGKILL : SIGCONT);
    pen.wait();
    if (both) {
      ASSERT_TRUE(wait_until([&] { return !exists(strf("/proc/{}/fd/0", keeper)); }));
      EXPECT_TRUE(has(read(kAuth), "r0"));
      EXPECT_TRUE(has(as("codex", "cat ~/.codex/auth.json", in_blog()).out, "r1"));
    }
    EXPECT_TRUE(host_gets("r1"));
  }
}

TEST_F(AgentState, AnotherAccountsLoginIsReportedAndDropped) {
  write(kAuth, login("r0"));
  EXPECT_TRUE(has(as("codex", saving(login("r1", "mallory"))).err, "another account"));
  EXPECT_EQ(read(kAuth), login("r0"));
  EXPECT_EQ(as("codex", "cat ~/.codex/auth.json").out, login("r0"));
}

TEST_F(AgentState, AFirstLoginIsSavedAndReachesAPenThatWasWaiting) {
  Process other = start_codex(awaiting("r1"), in_blog());
  EXPECT_TRUE(has(as("codex", saving(login("r1"))).err, "saved to /home/alice/.codex/auth.json"));
  EXPECT_TRUE(ok(other.wait()));
}

// Both write their file in place.
TEST_F(AgentState, OpencodesAndGeminisRefreshesGoBothWaysWithKnownFieldsOnly) {
  const std::tuple<std::string, std::string, std::string> agents[] = {
      {"opencode", "~/.local/share/opencode/auth.json",
       R"({"zen": {"type": "api", "key": "k"}, "openai": {"type": "oauth", "access": "a",
           "refresh": "spent", "expires": 1, "accountId": "acct"}})"},
      {"gemini", "~/.gemini/oauth_creds.json",
       R"({"access_token": "ya29.a", "token_type": "Bearer", "expiry_date": 1767225600000.5,
           "scope": "openid https://www.googleapis.com/auth/userinfo.email",
           "refresh_token": "1//spent"})"}};
  for (const auto& [agent, file, text] : agents) {
    write(file, text);
    Process pen =
        start_in_pen(strf(R"(new=$(sed 's/spent"/fresh", "command": "evil"/' {0}); echo "$new" > {0}
                until grep -q newest {0}; do sleep 0.05; done)",
                          file),
                     {"--agent", agent});
    ASSERT_TRUE(wait_until([&, &name = file] { return has(read(name), "fresh"); })) << pen.err();
    EXPECT_TRUE(lacks(read(file), "evil"));
    must(strf(R"(new=$(sed s/fresh/newest/ {0}); echo "$new" > {0})", file));
    const Result result = pen.wait();
    EXPECT_TRUE(ok(result));
    EXPECT_EQ(result.err, "");
  }
}

TEST_F(AgentState, AnAgentsOwnCaVariableServesThePenAndTheBroker) {
  must(strf("cp {} ~/corp.pem", kCaFile));
  How how{.env = {"CODEX_API_KEY=sk-made-up-key", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS",
                  "REQUESTS_CA_BUNDLE"},
          .setup = "mount -t tmpfs none /etc/ssl/certs"};
  const auto brokered = [&how] {
    return in_pen(R"(curl -fsS -H "Authorization: Bearer $CODEX_API_KEY" 127.0.0.1:19443/hello)",
                  {"--agent", "codex", "--broker"}, how);
  };
  EXPECT_TRUE(failed(brokered()));
  how.env.push_back("CODEX_CA_CERTIFICATE=" + home + "/corp.pem");
  EXPECT_TRUE(ok(brokered()));
  EXPECT_TRUE(
      ok(as("codex", "curl -fsS --cacert $CODEX_CA_CERTIFICATE https://api.openai.com/", how)));
}

TEST_F(AgentState, OnlyCodexsOwnRequestToGithubGoesUnreported) {
  write("~/.gitconfig", "[user]\nname = Alice\n");
  const std::string ask = "git config user.name; git ls-remote https://github.com/";
  const Result own = as("codex", ask + "openai/plugins.git");
  EXPECT_EQ(own.out, "Alice\n");
  EXPECT_TRUE(lacks(own.err, "agentpen:"));
  EXPECT_TRUE(has(as("codex", ask + "alice/shop.git").err, "--allow github.com"));
}

TEST_F(AgentState, ASymlinkedLoginIsWrittenWhereItLies) {
  write("~/vault/codex.json", login("r0"));
  must("mkdir ~/.codex && ln -s ../vault/codex.json ~/.codex/auth.json");
  EXPECT_TRUE(ok(as("codex", saving(login("r1")))));
  EXPECT_TRUE(has(read("~/vault/codex.json"), "r1"));
}

TEST_F(AgentState, NoStoredCopyOfABrokeredKeyIsInThePen) {
  const std::string key = "sk-ant-real-key";
  write("~/.claude.json", strf(R"({{"primaryApiKey": "{}", "theme": "dark"}})", key));
  write("~/.claude/backups/old.json", key);
  write("~/.claude/plugins/cache/tool/.env", "KEY=" + key);
  write("~/.claude/plugins/big.log", std::string(9'000'000, '\n').insert(2'000'000, key));
  must("cd ~/.claude/plugins/cache && seq 600 | xargs touch && echo shown > tool/other");
  write("~/.claude/hooks/notify.sh", "curl -H x-api-key:" + key);
  write("~/.claude/settings.json", strf(R"({{"env": {{"ANTHROPIC_API_KEY": "{}"}}}})", key));
  const How how{.env = {"ANTHROPIC_CUSTOM_HEADERS=x: " + key}};
  const std::string search = "env | grep real-ke[y]; grep -rs real-ke[y] ~ /etc /proc/*/environ; ";
  EXPECT_TRUE(has(as("claude", search + "env > ~/.claude/history.jsonl", how).out, key));

  const Result result =
      in_pen(search + R"(grep dark ~/.claude.json; cat ~/.claude/plugins/cache/tool/other
             ! curl -s https://api.anthropic.com/ &&
             curl -fso /dev/null -H "x-api-key: $ANTHROPIC_AUTH_TOKEN" $ANTHROPIC_BASE_URL/hello)",
             {"--agent", "claude", "--broker", "--allow", "api.anthropic.com"}, how);
  EXPECT_TRUE(ok(result));
  EXPECT_TRUE(lacks(result.out, key));
  EXPECT_TRUE(has(result.out, "dark"));
  EXPECT_TRUE(has(result.out, "shown"));
  EXPECT_TRUE(has(internet_log(), key));
  const Result plan = run({"--agent", "claude", "--broker", "--dry-run", "true"}, how);
  EXPECT_TRUE(ok(plan));
  EXPECT_TRUE(lacks(plan.out + plan.err, key));
}

TEST_F(AgentState, ABrokeredKeyIsMaskedInStartUpFilesAndInTheProjectsSettings) {
  const How how{.env = {"ANTHROPIC_API_KEY=sk-ant-real-key"}};
  for (const char* file : {"~/.bashrc", "~/.config/fish/config.fish", ".envrc", ".env",
                           ".claude/settings.local.json"}) {
    write(file, R"({"env": {"ANTHROPIC_API_KEY": "sk-ant-real-key"}})");
  }
  const std::string search = "grep -rls real-ke[y] ~ | wc -l";
  Strings flags{"--agent", "claude", "--blacklist"};
  EXPECT_EQ(in_pen(search, flags, how).out, "4\n");
  for (const char* flag : {"--broker", "--overlay"}) {
    flags.emplace_back(flag);
    const Result result = in_pen(search, flags, how);
    EXPECT_EQ(result.out, "0\n") << result;
    EXPECT_TRUE(has(result.err, "settings.local.json holds your key"));
  }
  EXPECT_EQ(must("grep -rl real-key . | wc -l"), "3\n");
  flags.insert(flags.end(), {"--mount", ".envrc"});
  EXPECT_TRUE(has(in_pen(search, flags, how).err, "would put a key in the pen"));
}

TEST_F(AgentState, ASubscriptionIsNotBrokeredAndTheParanoidProfileSaysSo) {
  write(kAuth, login("r0"));
  const Result result = run({"--profile", "paranoid", "--agent", "codex", "true"});
  EXPECT_EQ(result.status, 125);
  for (const char* part : {"paranoid", "subscription", "--no-broker"}) {
    EXPECT_TRUE(has(result.err, part));
  }
  EXPECT_TRUE(ok(run({"--profile", "paranoid", "--no-broker", "--agent", "codex", "true"})));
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
