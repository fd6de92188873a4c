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

}  // namespace
}  // namespace agentpen::test
