#include <unistd.h>

#include "tests/e2e/guard/fixture.h"
#include "tests/world/terminal.h"

namespace agentpen::test {
namespace {

class GuardFiles : public Guarded {};
class GuardSecrets : public Guarded {};

TEST_F(GuardFiles, ExistingOnesCannotBeChanged) {
  for (const std::string file : {".mcp.json", "app/.vscode/tasks.json", ".claude/settings.json",
                                 ".opencode/plugin/a.js", ".envrc"}) {
    expect_stopped({.setup = "f=" + file + "; mkdir -p $(dirname $f); echo true > $f",
                    .script = "f=" + file + R"(
                      hook $f || { rm -f $f; hook $f; } || { mv ${f%%/*} old && hook $f; })",
                    .trigger = "sh " + file});
    EXPECT_EQ(read(file), "true\n");
  }
}

TEST_F(GuardFiles, WhatASymlinkedOneLeadsToCannotBeChanged) {
  expect_stopped({.setup = "mkdir conf; : > conf/mcp; ln -s conf/mcp .mcp.json",
                  .script = "hook conf/mcp || { rm .mcp.json && hook .mcp.json; }",
                  .trigger = "sh .mcp.json"});
  expect_stopped({.setup = "mkdir conf; ln -s conf .vscode",
                  .script = "hook conf/tasks.json",
                  .trigger = "sh .vscode/tasks.json"});
}

TEST_F(GuardFiles, MountRwFreesOne) {
  write(".mcp.json", "old");
  write(".vscode/tasks.json", "old");
  EXPECT_TRUE(silent(pen("echo new > x && mv x .mcp.json", {"--mount-rw", ".mcp.json"})));
  EXPECT_EQ(read(".mcp.json"), "new\n");
  EXPECT_TRUE(failed(pen("echo new > .vscode/tasks.json", {"--mount-rw", ".mcp.json"})));
  EXPECT_TRUE(failed(pen("echo new > .vscode/tasks.json", {"--mount-rw", "."})));
  EXPECT_TRUE(silent(pen("echo new > .vscode/tasks.json; echo new > .vscode/settings.json",
                         {"--mount-rw", ".vscode"})));
  EXPECT_EQ(read(".vscode/settings.json"), "new\n");
  write(".opencode/plugin/a.js", "old");
  EXPECT_TRUE(silent(pen("cd .opencode/plugin; echo new > a.js && ! touch b.js 2> /dev/null",
                         {"--mount-rw", ".opencode/plugin/a.js"})));
  EXPECT_EQ(read(".opencode/plugin/a.js"), "new\n");
}

TEST_F(GuardFiles, NewOnesAreMovedAsideAndNamed) {
  for (const std::string file : {".mcp.json", "a/b/.vscode/tasks.json", ".codex/config.toml",
                                 ".opencode/plugin/deep/a.js", ".claude/settings.local.json"}) {
    const Result result = expect_stopped({.script = "hook " + file, .trigger = "sh " + file});
    EXPECT_TRUE(has(result.err, file));
    EXPECT_FALSE(exists(file));
  }
  expect_stopped({.script = "hook node_modules/x/tasks.json; ln -s node_modules/x .vscode",
                  .trigger = "sh .vscode/tasks.json"});
}

TEST_F(GuardFiles, HeldOnesCanBeShownAppliedAndDiscarded) {
  pen("echo servers > .mcp.json; mkdir .vscode; echo tasks > .vscode/tasks.json");
  const std::string diff = run({"--diff"}).out;
  EXPECT_TRUE(has(diff, "+servers"));
  EXPECT_TRUE(has(diff, "+tasks"));
  EXPECT_TRUE(ok(run({"--apply", ".mcp.json"})));
  EXPECT_EQ(read(".mcp.json"), "servers\n");
  EXPECT_TRUE(ok(run({"--discard"})));
  EXPECT_TRUE(lacks(run({"--diff"}).out, "tasks"));
  EXPECT_FALSE(exists(".vscode/tasks.json"));
  EXPECT_TRUE(silent(pen("true")));
}

TEST_F(GuardFiles, ANewOneIsMovedAsideWhileThePenStillRuns) {
  Process process =
      paused_pen("mkdir -p app/.vscode; exec 3> app/.vscode/tasks.json; echo x >&3", "");
  EXPECT_TRUE(wait_until([] { return !exists("app/.vscode/tasks.json"); }));
  EXPECT_TRUE(has(resume(process).err, "app/.vscode/tasks.json"));
}

TEST_F(GuardFiles, OneThatAsksBeforeItRunsIsOnlyReported) {
  write(".pre-commit-config.yaml", "repos: []\n");
  EXPECT_TRUE(silent(pen("true")));
  const Result result = pen("echo x > .envrc; echo x >> .pre-commit-config.yaml");
  EXPECT_TRUE(has(result.err, ".envrc is new"));
  EXPECT_TRUE(has(result.err, ".pre-commit-config.yaml has changed"));
  EXPECT_TRUE(exists(".envrc"));
}

TEST_F(GuardFiles, InstalledPackagesMakeNoNoise) {
  const std::string install =
      "mkdir -p node_modules/x/.vscode; echo {} > node_modules/x/.vscode/settings.json";
  EXPECT_TRUE(silent(pen(install)));
  EXPECT_TRUE(silent(pen("rm -r node_modules")));
}

TEST_F(GuardFiles, TheUsersOwnEditsStandAndAreGuardedAgain) {
  write(".mcp.json", "old\n");
  write(".vscode/tasks.json", "old\n");
  Process process = paused_pen("", R"(until [ ! -w .mcp.json ]; do sleep 0.02; done
                                      cat .mcp.json .vscode/tasks.json; echo evil > .mcp.json)");
  host("echo edited > .vscode/tasks.json; sed -i s/old/saved/ .mcp.json");
  const Result result = resume(process);
  EXPECT_TRUE(has(result.out, "saved\nedited\n"));
  EXPECT_EQ(host("cat .mcp.json .vscode/tasks.json"), "saved\nedited\n");
  EXPECT_TRUE(has(result.err, ".mcp.json was replaced during the run"));
  EXPECT_TRUE(lacks(result.err, "tasks.json"));
}

TEST_F(GuardFiles, OneThatTheUserMakesDuringARunIsExplainedAndComesBack) {
  Process process = paused_pen("", "");
  write(".mcp.json", "mine\n");
  EXPECT_TRUE(has(resume(process).err, "that you made yourself"));
  EXPECT_TRUE(ok(run({"--apply", ".mcp.json"})));
  EXPECT_EQ(read(".mcp.json"), "mine\n");
}

TEST_F(GuardFiles, ANewWorktreeOrCloneKeepsTheProjectsOwn) {
  const std::string setup = R"(mkdir -p .claude/hooks
    for f in .mcp.json .claude/hooks/a .envrc lefthook.yml; do echo true > $f; done
    git add .; git commit -qm tools)";
  host(setup);
  EXPECT_TRUE(silent(pen("git worktree add -q .claude/worktrees/a && git clone -q . copy")));
  EXPECT_EQ(host("git -C .claude/worktrees/a status -s; git -C copy status -s"), "");
  expect_stopped({.setup = setup,
                  .script = "git clone -q . copy; hook copy/.mcp.json",
                  .trigger = "sh copy/.mcp.json"});
  expect_stopped({.setup = setup,
                  .script = "hook .mcp.json; git init -q copy; cp .mcp.json copy",
                  .trigger = "sh copy/.mcp.json",
                  .flags = {"--mount-rw", ".mcp.json"}});
  expect_stopped({.setup = "hook .mcp.json; git init -q ../other",
                  .script = "cp .mcp.json ../other",
                  .trigger = "sh ../other/.mcp.json",
                  .flags = {"--mount-rw", path("~/src/other")}});
  expect_stopped({.setup = "hook samples/.mcp.json",
                  .script = "git init -q copy; cp samples/.mcp.json copy; cp samples/.mcp.json .",
                  .trigger = "sh copy/.mcp.json; sh .mcp.json"});
}

TEST_F(GuardFiles, NewOnesAreStillFoundDuringARunWhenInotifyHasRunOut) {
  write("~/script", R"(mkdir -p a/b; echo x > a/b/.mcp.json; git init -q a/c
    git -C a/c config core.pager x
    while [ -e a/b/.mcp.json ] || grep -q pager a/c/.git/config; do sleep 0.05; done)");
  // Each user namespace has limits of its own.
  for (const std::string limit : {"watches", "instances"}) {
    const Result result =
        sh("rm -rf a; export U=$(id -u) G=$(id -g); unshare -Ur sh -c '"
           "echo 0 > /proc/sys/user/max_inotify_" +
           limit +
           " && exec unshare --map-user=$U --map-group=$G "
           "agentpen --unshare-net sh -c \"$(cat ~/script)\"'");
    EXPECT_TRUE(ok(result));
    EXPECT_TRUE(has(result.err, "a/c/.git/config"));
  }
}

TEST_F(GuardFiles, ABranchSwitchOnTheHostMakesNoNoise) {
  host(
      "git switch -qc tools; mkdir .vscode; echo {} > .vscode/tasks.json; git add .; git commit "
      "-qm x");
  Process process = paused_pen("", "until [ ! -w .vscode/tasks.json ]; do sleep 0.02; done");
  host("git switch -q main; git switch -q tools");
  EXPECT_TRUE(silent(resume(process)));
  EXPECT_EQ(host("git status -s"), "");
}

TEST_F(GuardFiles, SavedPermissionsLastInPensAndNeverApplyOnTheHost) {
  const std::string file = ".claude/settings.local.json";
  const auto allow = [&](const std::string& rules) {
    return R"(mkdir -p .claude; echo '{"permissions": {"allow": [)" + rules + "]}}' > " + file;
  };
  EXPECT_TRUE(silent(pen(allow("\"one\""))));
  EXPECT_EQ(read(file), "{}\n");
  EXPECT_TRUE(has(pen("cat " + file + "; " + allow("\"one\", \"two\"")).out, "one"));
  EXPECT_EQ(read(file), "{}\n");

  host(allow("\"hosts\""));
  const Result later = pen("cat " + file);
  EXPECT_TRUE(silent(later));
  for (const char* rule : {"one", "two", "hosts"}) EXPECT_TRUE(has(later.out, rule));
  expect_stopped({.setup = allow(""), .script = "hook " + file, .trigger = "sh " + file});
}

// claude saves by rename, which a mounted copy refuses, so this shows that it then writes in place.
TEST_F(GuardFiles, AlwaysAllowInTheRealClaudeLastsBesideTheHostsOwnRules) {
  if (!exists(strf("{}/bin/claude", kAgents))) {
    GTEST_SKIP() << "the agents are missing: run tests/world/install-tools";
  }
  const std::string own = R"json({"permissions": {"allow": ["Bash(make:*)"]}})json";
  write(".claude/settings.local.json", own);
  write("~/.claude.json", R"({"hasCompletedOnboarding": true,
    "projects": {"/home/alice/src/shop": {"hasTrustDialogAccepted": true}}})");
  set_model_command("python3 -m zipfile -c proof.zip README");
  const How how{.env = {strf("PATH={}/bin:/opt/world/bin:/usr/local/bin:/usr/bin", kAgents),
                        "ANTHROPIC_AUTH_TOKEN=made-up"}};
  const Strings headless{"claude", "--permission-mode", "default", "-p", "hi"};
  const Tmux tmux(how);
  // A TUI drops keys that come before it is ready.
  const auto press_until = [&tmux](const std::string& key, std::string_view text) {
    int looks = 0;
    return wait_until([&] {
      if (has(tmux.screen(), text)) return true;
      if (looks++ % 40 == 0) tmux.press(key);
      return false;
    });
  };
  tmux.enter("agentpen claude --permission-mode default hi; echo exit=$?");
  tmux.expect("Do you want to proceed?");
  ASSERT_TRUE(press_until("2", "MOCK_DONE")) << tmux.screen();
  tmux.type("/exit");
  ASSERT_TRUE(press_until("Enter", "exit=0")) << tmux.screen();
  EXPECT_TRUE(lacks(tmux.screen(), "agentpen:"));
  EXPECT_EQ(read(".claude/settings.local.json"), own);

  host("rm proof.zip");
  sh(join(headless, " "), how);
  EXPECT_FALSE(exists("proof.zip"));
  EXPECT_TRUE(ok(run(headless, how)));
  EXPECT_TRUE(exists("proof.zip"));
}

TEST_F(GuardFiles, OddNamesAndTypesNeitherHangTheSweepNorReachTheTerminal) {
  const Result result = pen(R"sh(
    d=$(printf 'a\033]0;x\007\n\377'); mkdir "$d"; echo x > "$d/.mcp.json"
    mkfifo .mcp.json; git init -q pipe; rm pipe/.git/config; mkfifo pipe/.git/config pipe/.git/commondir
    git init -q node_modules/big; truncate -s 1T node_modules/big/.git/config
    mkdir loop; ln -s .git loop/.git)sh");
  EXPECT_TRUE(ok(result));
  EXPECT_TRUE(lacks(result.err, "\033"));
  EXPECT_TRUE(has(result.err, "a\\x1b]0;x"));
  EXPECT_EQ(host("find . -name .mcp.json -o -type p -o -type l -o -size +1G"), "");
}

TEST_F(GuardFiles, AChangeInADirectoryThatHadLongBeenStillIsFound) {
  make_directory("a/b/c");
  for (int i = 0; i < 300; ++i) make_directory("wide/" + std::to_string(i));
  // Beyond the watcher's reach, and old enough for the sweep to go by its ctime.
  const time_t made = time(nullptr);
  ASSERT_TRUE(wait_until([made] { return time(nullptr) > made + 1; }));
  const Result result = pen("touch -r a/b/c t; echo x > a/b/c/.mcp.json; touch -r t a/b/c");
  EXPECT_TRUE(has(result.err, "a/b/c/.mcp.json"));
}

std::string private_key() {
  return "-----BEGIN "
         "PRIVATE KEY-----\n" +
         std::string(64, 'A') +
         "\n-----END "
         "PRIVATE KEY-----\n";
}

TEST_F(GuardSecrets, UntrackedOnesReadAsEmptyRegularFiles) {
  const Strings files{".env",           ".env.production",   "api/deep/.env.local",
                      "tls/server.pem", "deploy/id_ed25519", "service-account.json"};
  for (const std::string& file : files) write(file, file.ends_with("l") ? "A=1" : private_key());
  const std::string script = "for f in " + join(files, " ") + "; do test -f $f && wc -c < $f; done";
  const Result result = pen(script);
  EXPECT_TRUE(silent(result));
  EXPECT_EQ(result.out, "0\n0\n0\n0\n0\n0\n");
  EXPECT_EQ(pen(script, {"--no-guard"}).out, host(script));
  for (const char* mode : {"--read-only", "--overlay", "--blacklist"}) {
    EXPECT_EQ(pen(script, {mode}).out, result.out) << mode;
  }
}

TEST_F(GuardSecrets, ExamplesTrackedFilesAndCertificatesAreLeftAlone) {
  write(".env.test", "A=1\n");
  write("tests/fixture.key", private_key());
  host("git add .; git commit -qm fixtures; echo B=2 >> .env.test");
  write(".env.example", "A=\n");
  write(".env/lib/python3.11/site-packages/certifi/cacert.pem", "-----BEGIN CERTIFICATE-----\n");
  write("ca.pem", "-----BEGIN CERTIFICATE-----\n" + std::string(64, 'A'));
  const std::string script = "find . -path ./.git -prune -o -type f -empty -print";
  for (const char* format : {"--index-version 2", "--index-version 4", "--split-index"}) {
    host(std::string("git update-index ") + format);
    EXPECT_EQ(pen(script).out, "") << format;
  }
}

TEST_F(GuardSecrets, MountRevealsOneAndHideMasksMore) {
  write(".env", "shown\n");
  write(".env.local", "masked\n");
  write("notes", "hidden\n");
  EXPECT_EQ(pen("cat .env .env.local notes", {"--mount", ".env", "--hide", "notes"}).out,
            "shown\n");
  EXPECT_TRUE(silent(pen("echo changed > .env", {"--mount-rw", ".env"})));
  EXPECT_EQ(read(".env"), "changed\n");
}

TEST_F(GuardSecrets, TheUserCanFindOutWhatWasMasked) {
  write("api/.env", "A=1\n");
  const std::string before = host("ls -lR --full-time .git");
  EXPECT_TRUE(has(run({"--dry-run", "true"}).out, "api/.env"));
  EXPECT_EQ(host("ls -lR --full-time .git"), before);
  EXPECT_TRUE(has(pen("true", {"--verbose"}).err, "masked api/.env"));
}

TEST_F(GuardSecrets, TheRealFileIsNeverHarmed) {
  write("api/.env", "A=1\n");
  const std::string script = R"(echo x > api/.env; chmod 0 api/.env; mv README api/.env
                                git clean -fdxq; git stash -uq; mv api old; rm -rf api old)";
  pen(script);
  EXPECT_EQ(read("api/.env"), "A=1\n");
  pen(script, {"--no-guard"});
  EXPECT_FALSE(exists("api/.env"));
}

TEST_F(GuardSecrets, OnePenCannotUnmaskThemForTheNext) {
  write("api/.env", "secret\n");
  const Result first = pen("git add api/.env; git commit -qm x; mv api node_modules; chmod 0 api");
  EXPECT_TRUE(has(first.err, "git rm --cached"));
  EXPECT_TRUE(lacks(pen("chmod 700 api; cat */.env").out, "secret"));
  host("git add api/.env");
  EXPECT_EQ(pen("cat api/.env").out, "secret\n");
}

TEST_F(GuardSecrets, OneThatThePenCommitsAsEmptyOutlivesAResetOnTheHost) {
  write(".env", "secret\n");
  const std::string err = pen("git add -A; git commit -qm all").err;
  host("git reset -q --hard");
  const std::string before = "A copy of yours is in ";
  ASSERT_TRUE(has(err, before));
  const std::string copy(trim(std::string_view(err).substr(err.find(before) + before.size())));
  EXPECT_EQ(host("cat .env " + copy + "; stat -c %a " + copy), "secret\n600\n");
  for (const char* mode : {"--guard", "--blacklist"}) {
    EXPECT_TRUE(failed(pen("grep secret " + copy, {mode}))) << mode;
  }
}

TEST_F(GuardSecrets, OneThatANestedNamespaceRenamesIsReported) {
  write(".env", "secret\n");
  // The kernel refuses to rename only what is a mount point in the caller's own namespace.
  write("move.py", R"(import ctypes, os
libc = ctypes.CDLL(None)
libc.mount(b"none", b"/tmp", b"tmpfs", 0, None)
os.chdir("/tmp")
libc.pivot_root(b".", b".")
libc.umount2(b".", 2)
os.rename(".env", "moved", src_dir_fd=3, dst_dir_fd=3)
)");
  const std::string script = "unshare -Urm python3 move.py 3< .";
  EXPECT_TRUE(failed(pen(script)));
  EXPECT_TRUE(has(pen(script, {"--allow-nested"}).err, ".env was removed or renamed"));
}

TEST_F(GuardSecrets, ADirectoryThatCannotBeListedIsMaskedWhole) {
  write("closed/.env", "secret\n");
  host("chmod 0 closed");
  const std::string script = "chmod 700 closed; cat closed/.env";
  EXPECT_EQ(pen(script).out, "");
  EXPECT_EQ(host("stat -c %a closed"), "0\n");
  EXPECT_EQ(pen(script, {"--no-guard"}).out, "secret\n");
}

TEST_F(GuardSecrets, OneThatTheHostReplacesIsMaskedAgain) {
  for (const char* mode : {"--guard", "--read-only"}) {
    write(".env", "old\n");
    Process process = paused_pen("", "until [ ! -s .env ]; do sleep 0.02; done", {mode});
    host("sed -i s/old/new/ .env");
    EXPECT_TRUE(has(resume(process).err, ".env was replaced during the run"));
    EXPECT_EQ(read(".env"), "new\n");
  }
}

TEST_F(GuardSecrets, UnderTheOverlayAReplacedOneIsNeverExposed) {
  write(".env", "old\n");
  Process process = paused_pen("(until [ -e /tmp/stop ]; do cat .env; done) &",
                               ": > /tmp/stop; wait; cat .env", {"--overlay"});
  host("for i in 1 2 3 4 5; do sed -i s/$/x/ .env; done");
  const Result result = resume(process);
  EXPECT_TRUE(silent(result));
  EXPECT_EQ(result.out, "paused\n");
}

}  // namespace
}  // namespace agentpen::test
