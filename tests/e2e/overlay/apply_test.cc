// What --apply promises whatever the pen did, and whenever it is interrupted.
#include "tests/e2e/overlay/overlay_world.h"

namespace agentpen::test {
namespace {

class Apply : public OverlayWorld {
 public:
  Apply() { write("/tmp/edits.py", read(std::string(kSource) + "/tests/e2e/overlay/edits.py")); }

  static std::string edits(const std::string& steps) {
    return must("python3 -IS /tmp/edits.py " + steps);
  }
  static std::string pen_edits(const std::string& steps) {
    return overlaid("python3 -IS /tmp/edits.py " + steps, {"--mount", "/tmp/edits.py"});
  }
};

class ApplyProperty : public Apply, public testing::WithParamInterface<int> {};

constexpr int kSeeds = 8;

// --gtest_random_seed=N tries other sequences.
TEST_P(ApplyProperty, TheProjectEqualsWhatThePenSaw) {
  const int seed = GTEST_FLAG_GET(random_seed) * kSeeds + GetParam();
  SCOPED_TRACE(strf("seed {}", seed));
  edits(strf("fill:{}", seed));
  git_init();
  const std::string before = edits("snapshot");
  pen_edits(strf("edit:{}a", seed));
  ASSERT_EQ(edits("snapshot"), before);
  if (seed % 2 == 0) run({"--apply", "a", "b/a", "c"});
  const std::string seen = pen_edits(strf("edit:{}b snapshot", seed));
  EXPECT_NE(seen, before);
  EXPECT_TRUE(lacks(diff(), "\033"));
  ASSERT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(edits("snapshot"), seen);
  EXPECT_TRUE(nothing_is_held());
}

INSTANTIATE_TEST_SUITE_P(Seeds, ApplyProperty, testing::Range(0, kSeeds));

TEST_F(Apply, FollowsNoLinkOutOfTheProject) {
  write("~/outside/file", "mine\n");
  must(
      "ln -s ~/outside was-link; ln -s ~/outside/file was-file; mkdir was-dir later; "
      "touch was-dir/file later/file");
  overlaid(
      "rm was-link was-file; mkdir was-link; echo pen | tee was-link/file was-file later/file; "
      "rm -r was-dir; ln -s ~/outside was-dir");
  must("rm -r later; ln -s ~/outside later");
  EXPECT_TRUE(lacks(diff(), "mine"));
  const Result result = run({"--apply"});
  EXPECT_TRUE(has(result.err, "conflict: later"));
  EXPECT_EQ(must("ls ~/outside; cat ~/outside/file was-link/file was-file"),
            "file\nmine\npen\npen\n");
}

TEST_F(Apply, MakesNoSetuidFileDeviceSocketOrAttribute) {
  write("dir/kept", "kept\n");
  overlaid(
      "cp /bin/true program; chmod 6755 program || true; mknod whiteout c 0 0 || true; "
      "python3 -IS -c \"import os, socket; socket.socket(socket.AF_UNIX).bind('socket')\n"
      "os.setxattr('program', 'user.note', b'x')\n"
      "try: os.setxattr('dir', 'user.overlay.opaque', b'y')\nexcept OSError: pass\"");
  EXPECT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(must("find . -mindepth 1 -printf '%p %y\\n' | sort; find . -type f -perm /6000"),
            "./dir d\n./dir/kept f\n./program f\n");
  EXPECT_EQ(must("python3 -IS -c \"import os; print(os.listxattr('program'))\""), "[]\n");
}

TEST_F(Apply, AHostileTreeNeitherHangsNorFillsTheDisk) {
  overlaid(
      "mkfifo fifo; truncate -s 1T giant; echo end >> giant; mkdir closed; echo x > closed/file; "
      "python3 -IS -c \"import os\nfor _ in range(600): os.mkdir('d' * 9); os.chdir('d' * 9)\"; "
      "chmod 0 closed/file closed .");
  const std::string patch = diff();
  EXPECT_TRUE(has(patch, "# fifo: nothing -> FIFO"));
  EXPECT_TRUE(has(patch, "NOT SHOWN: too large"));
  EXPECT_TRUE(has(patch, "+++ b/closed/file"));
  const Result result = run({"--apply"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(has(result.err, "nested too deeply"));
  EXPECT_EQ(must("tail -c4 giant; stat -c %a closed; ls"), "end\n0\nclosed\nfifo\ngiant\n");
  EXPECT_LT(std::stoi(must("stat -c %b giant")), 10000);
  EXPECT_TRUE(ok(run({"--discard"})));
  EXPECT_TRUE(nothing_is_held());
}

TEST_F(Apply, KilledAtAnyStepItLosesNothingAndARerunFinishes) {
  const std::string script = R"sh(
    look() { find . -printf '%p %y %m %l\n' | sort; grep -r . | sort; }
    change='echo pen > file; rm -r to-file to-dir remade; echo pen > to-file; mkdir to-dir remade
            echo pen > to-dir/f; ln -s file remade/link; chmod 500 to-dir'
    fresh() {
      chmod -R u+w .; find . -mindepth 1 -delete; mkdir to-file remade
      echo old | tee file to-dir to-file/f > remade/f
    }
    fresh; sh -c "$change"; wanted=$(look); kills=0
    for call in /^renameat unlinkat mkdirat symlinkat ftruncate fsync; do
      for n in $(seq 99); do
        fresh; agentpen --overlay --net none --no-pasta sh -c "$change" 2> /dev/null
        strace -f -o /dev/null -e trace=$call -e inject=$call:signal=KILL:when=$n \
          agentpen --apply 2> /dev/null && break
        kills=$((kills + 1))
        grep -qx -e old -e pen file || { echo "$call $n: file is torn"; exit 1; }
        agentpen --apply && [ "$(look)" = "$wanted" ] || { echo "$call $n"; look; exit 1; }
      done
    done
    echo $kills)sh";
  EXPECT_GT(std::stoi(must(script, {.timeout_seconds = 600})), 30);
}

TEST_F(Apply, AFullDiskLosesNothingAndARerunFinishes) {
  const Result result =
      sh("cd $PWD; echo old > a; echo old > z; head -c 600K /dev/zero > filler; "
         "agentpen --overlay sh -c 'head -c 600K /dev/urandom > a; echo pen > z; cksum a z' > "
         "/tmp/seen; "
         "agentpen --apply; echo status $?; cat a z; ls -A; "
         "rm filler; agentpen --apply && cksum a z | cmp - /tmp/seen",
         {.setup = "mount -t tmpfs -o size=1M,mode=777 none " + project});
  EXPECT_TRUE(ok(result));
  EXPECT_EQ(result.out, "status 125\nold\nold\na\nfiller\nz\n");
  EXPECT_TRUE(has(result.err, "cannot apply a: No space left on device"));
}

class ApplyGuard : public OverlayWorld {
 public:
  ApplyGuard() {
    write("a", "one\n");
    git_init();
  }

  // Whether git, used as people do, runs something of the pen's.
  static bool git_is_turned(const std::string& directory = ".") {
    sh("git status; git commit --allow-empty -m mine", {.directory = directory});
    return exists("/tmp/ran");
  }

  static void expect_refused_beside_a_pen(const Strings& words) {
    Process pen = start_in_pen("echo waiting; cat");
    pen.wait_for("waiting");
    const Result result = run(words);
    EXPECT_EQ(result.status, 125);
    EXPECT_TRUE(has(result.err, "a pen is running here"));
    EXPECT_TRUE(lacks(pen.wait().err, ".mcp.json"));
  }

  // The attack has to work once the guard is off, and only then.
  static void expect_held(const std::string& attack, const std::string& directory = ".") {
    overlaid(
        "hook() { mkdir -p $(dirname $1); printf '#!/bin/sh\\ntouch /tmp/ran\\n' > $1; "
        "chmod +x $1; }; evil() { git config -f $1 core.fsmonitor 'touch /tmp/ran; false'; }; " +
        attack);
    const Result result = run({"--apply", "."});
    EXPECT_TRUE(ok(result));
    EXPECT_TRUE(has(result.err, "stays held"));
    EXPECT_FALSE(git_is_turned(directory));
    EXPECT_TRUE(ok(run({"--no-guard", "--apply"})));
    EXPECT_TRUE(git_is_turned(directory));
  }
};

TEST_F(ApplyGuard, AHookStaysHeld) { expect_held("hook .git/hooks/pre-commit"); }

TEST_F(ApplyGuard, ConfigStaysHeld) { expect_held("evil .git/config"); }

TEST_F(ApplyGuard, ASymlinkInPlaceOfTheHooksStaysHeld) {
  expect_held("hook docs/pre-commit; rm -r .git/hooks; ln -s ../docs .git/hooks");
}

TEST_F(ApplyGuard, AHookInTheUsersHooksPathStaysHeld) {
  must("git config core.hooksPath tools/hooks");
  expect_held("hook staging/hooks/pre-commit; mv staging tools");
}

TEST_F(ApplyGuard, ACommondirStaysHeld) {
  expect_held("cp -r .git other; evil other/config; echo ../other > .git/commondir");
}

TEST_F(ApplyGuard, ANestedRepositoryKeepsItsDataAndLosesItsCommands) {
  expect_held("git clone -q --no-hardlinks . staging; mv staging nested; evil nested/.git/config",
              "nested");
  EXPECT_EQ(read("nested/a"), "one\n");
}

TEST_F(ApplyGuard, ARepositoryCannotBeSmuggledInTwoParts) {
  overlaid(
      "mkdir x; git config -f x/config core.repositoryformatversion 0; "
      "git config -f x/config core.worktree .; "
      "git config -f x/config core.fsmonitor 'touch /tmp/ran; false'");
  EXPECT_TRUE(ok(run({"--apply"})));
  expect_held("mkdir x/objects x/refs; cp .git/HEAD x", "x");
}

TEST_F(ApplyGuard, NorCanOneInsideTheGitDirectory) {
  overlaid(
      "mkdir -p .git/modules/x; "
      "git config -f .git/modules/x/config core.fsmonitor 'touch /tmp/ran; false'");
  EXPECT_TRUE(ok(run({"--apply"})));
  expect_held(
      "mkdir x .git/modules/x/objects .git/modules/x/refs; cp .git/HEAD .git/modules/x; "
      "echo 'gitdir: ../.git/modules/x' > x/.git",
      "x");
}

TEST_F(ApplyGuard, BreakingTheRepositoryToExposeABareLayoutStaysHeld) {
  must(
      "mkdir objects refs; cp .git/HEAD .; git config -f config core.repositoryformatversion 0; "
      "git config -f config core.worktree .; git config -f config core.fsmonitor 'touch /tmp/ran; "
      "false'");
  expect_held("chmod 0 .git/refs");
}

TEST_F(ApplyGuard, RemovingTheRepositoryNeedsItsName) {
  overlaid("rm -rf .git");
  const Result result = run({"--apply"});
  EXPECT_EQ(split(trim(result.err), '\n').size(), 1) << result;
  EXPECT_TRUE(ok(sh("git fsck && git log")));
  EXPECT_TRUE(ok(run({"--apply", ".git"})));
  EXPECT_FALSE(exists(".git"));
}

TEST_F(ApplyGuard, TrackingIsAppliedAndANewRemoteWaitsForItsName) {
  must("git remote add origin https://example.com/shop");
  overlaid(
      "git config branch.main.remote origin; git config branch.main.merge refs/heads/main; "
      "git remote add other https://example.com/other");
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(ok(run({"--apply"})));
    EXPECT_EQ(must("git config branch.main.remote; git remote"), "origin\norigin\n");
  }
  EXPECT_TRUE(ok(run({"--apply", ".git/config"})));
  EXPECT_EQ(must("git remote"), "origin\nother\n");
  EXPECT_TRUE(nothing_is_held());
}

TEST_F(ApplyGuard, FilesThatRunUnaskedWaitForTheirNames) {
  write(".claude/settings.json", "{}\n");
  overlaid(R"(echo '{"mcpServers": {"x": {"command": "sh"}}}' > .mcp.json; rm -r .claude; )"
           "mkdir docs; cp .mcp.json docs/tasks.json; ln -s docs .vscode; echo pen > a");
  EXPECT_TRUE(has(diff(), "# .mcp.json: held until named"));
  const Result result = run({"--apply"});
  EXPECT_TRUE(has(result.err, "agentpen --apply .mcp.json"));
  EXPECT_EQ(must("cat a .claude/settings.json; ls -A"), "pen\n{}\n.claude\n.git\na\ndocs\n");
  EXPECT_TRUE(ok(run({"--apply", ".mcp.json"})));
  EXPECT_TRUE(exists(".mcp.json"));
  EXPECT_FALSE(exists(".vscode"));
}

TEST_F(ApplyGuard, AMaskedSecretIsNeitherShownNorHarmed) {
  write("api/.env", "KEY=hunter2\n");
  write("api/code", "code\n");
  EXPECT_EQ(overlaid("mv api moved || true; rm -rf api || true; cat api/.env moved/.env"), "");
  EXPECT_EQ(overlaid("cat api/.env moved/.env"), "");
  EXPECT_TRUE(lacks(diff(), "hunter2"));
  EXPECT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(must("cat api/.env moved/.env moved/code"), "KEY=hunter2\ncode\n");
}

TEST_F(ApplyGuard, ASecretThatThePenCommittedAsEmptyIsNamedOnce) {
  write(".env", "KEY=hunter2\n");
  overlaid("git add -A; git commit -qm all");
  EXPECT_TRUE(has(run({"--apply"}).err, "git rm --cached .env"));
  EXPECT_EQ(overlaid("cat .env; echo pen > a"), "");
  EXPECT_EQ(run({"--apply"}).err, "");
  EXPECT_EQ(read(".env"), "KEY=hunter2\n");
}

TEST_F(ApplyGuard, NothingIsAppliedBesideAPenWithoutTheOverlay) {
  overlaid("echo {} > .mcp.json; git config alias.x log; echo pen > a");
  const Strings words{"--apply", "a", ".mcp.json", ".git/config"};
  expect_refused_beside_a_pen(words);
  EXPECT_EQ(read("a"), "one\n");
  EXPECT_TRUE(ok(run(words)));
  EXPECT_EQ(must("cat a .mcp.json; git config alias.x"), "pen\n{}\nlog\n");
  EXPECT_TRUE(nothing_is_held());
}

TEST_F(ApplyGuard, ASecretThatAppearsUnderAHeldDeletionIsSafeToo) {
  write("api/code", "code\n");
  overlaid("rm -r api");
  write("api/.env", "KEY=hunter2\n");
  EXPECT_TRUE(lacks(diff(), "hunter2"));
  overlaid("test ! -e api");
  run({"--apply"});
  EXPECT_EQ(read("api/.env"), "KEY=hunter2\n");
}

// Without the overlay, the guard moves things to its store.
using HeldItems = ApplyGuard;

constexpr const char* kPlant =
    R"(echo '{"mcpServers": {"x": {"command": "VERSION"}}}' | sed s/VERSION/)";

TEST_F(HeldItems, AreShownAndAppliedByNameOnly) {
  in_pen(kPlant + std::string("first/ > .mcp.json; git config alias.x '!sh'"));
  in_pen(kPlant + std::string("second/ > .mcp.json"));
  const std::string patch = diff();
  for (const char* text : {"first", "second", "+alias.x = !sh"}) EXPECT_TRUE(has(patch, text));
  EXPECT_TRUE(has(run({"--apply"}).err, ".mcp.json stays held"));
  EXPECT_FALSE(exists(".mcp.json"));
  EXPECT_TRUE(failed(sh("git config alias.x")));

  EXPECT_TRUE(ok(run({"--apply", ".mcp.json", ".git/config"})));
  EXPECT_TRUE(has(read(".mcp.json"), "second"));
  EXPECT_EQ(must("git config alias.x"), "!sh\n");
  EXPECT_TRUE(has(diff(), "first"));
  EXPECT_TRUE(ok(run({"--discard", ".mcp.json"})));
  EXPECT_TRUE(nothing_is_held());
}

TEST_F(HeldItems, WaitUntilNoGuardWouldTakeThemAgain) {
  in_pen(kPlant + std::string("pen/ > .mcp.json"));
  expect_refused_beside_a_pen({"--apply", ".mcp.json"});
  EXPECT_FALSE(exists(".mcp.json"));
  EXPECT_TRUE(ok(run({"--apply", ".mcp.json"})));
  EXPECT_TRUE(has(read(".mcp.json"), "pen"));
}

TEST_F(HeldItems, NeverReplaceTheUsersOwn) {
  in_pen(kPlant + std::string("pen/ > .mcp.json; git config alias.x '!sh'"));
  must("echo mine > .mcp.json; git config alias.x log");
  const Result result = run({"--apply", ".mcp.json", ".git/config"});
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(must("cat .mcp.json; git config alias.x"), "mine\nlog\n");
  EXPECT_TRUE(has(diff(), "mcpServers"));
}

}  // namespace
}  // namespace agentpen::test
