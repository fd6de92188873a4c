// What happens when the user and the pen change the same project.
#include "tests/e2e/overlay/overlay_world.h"

namespace agentpen::test {
namespace {

using OverlayConflict = Overlay;

TEST_F(OverlayConflict, AnEditAfterTheRunKeepsBothSides) {
  overlaid("echo pen > a; echo pen > b; echo pen > new; rm -r dir");
  must("echo user > a; echo user > new; echo user > dir/c; echo user > dir/mine");
  EXPECT_TRUE(has(diff(), "# a: CONFLICT"));
  const Result result = run({"--apply"});
  EXPECT_EQ(result.status, 1);
  for (const char* name : {"a", "new", "dir/c", "dir/mine"}) {
    EXPECT_TRUE(has(result.err, strf("conflict: {} was changed by you", name)));
    EXPECT_EQ(read(name), "user\n");
  }
  EXPECT_EQ(read("b"), "pen\n");
  EXPECT_FALSE(exists("dir/sub"));
  const Result next = in_pen("cat a new", {"--overlay"});
  EXPECT_EQ(next.out, "pen\npen\n");
  EXPECT_TRUE(has(next.err, "in conflict with yours at a and 3 more;"));
  EXPECT_EQ(run({"--apply", "a"}).status, 1);

  must("mv a a.mine; agentpen --apply a; agentpen --discard new dir");
  EXPECT_EQ(must("cat a a.mine new dir/c"), "pen\nuser\nuser\nuser\n");
  EXPECT_TRUE(nothing_is_held());
}

TEST_F(OverlayConflict, ChangesDuringTheRunAreConflictsToo) {
  must("echo 5 > e; echo 6 > f; mkdir lib other; echo old > lib/g; echo other > other/g");
  git_init();
  meanwhile("echo pen >> a; echo pen >> b; sed -i s/5/pen/ e; mv f f2; echo pen > lib/g; rm -r dir",
            "cp -p a /tmp/a; echo eno > a; touch -r /tmp/a a; rm b e; mv lib lib.old; "
            "mv other lib; echo user > dir/sub/mine");
  const Result result = run({"--apply"});
  EXPECT_EQ(result.status, 1);
  for (const char* text : {"a was changed", "b was deleted", "e was deleted", "lib/g was changed",
                           "dir/sub/mine was changed"}) {
    EXPECT_TRUE(has(result.err, strf("conflict: {} by you", text)));
  }
  EXPECT_EQ(must("cat a f2 lib/g; find dir -type f"), "eno\n6\nother\ndir/sub/mine\n");
}

TEST_F(OverlayConflict, TheSameContentOrAnotherFileIsNone) {
  git_init();
  overlaid("echo pen > a; echo same > b; echo pen > dir/c");
  must("echo tmp > a; git stash -q; echo same > b; echo user > dir/other; chmod 700 dir");
  EXPECT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(must("cat a dir/c dir/other; stat -c %a dir"), "pen\npen\nuser\n700\n");
}

TEST_F(OverlayConflict, TheHostsGitStatusIsNone) {
  git_init();
  const std::string refresh =
      "old=$(cksum < .git/index); touch -d @$$ b; git status -s; [ \"$old\" != \"$(cksum < "
      ".git/index)\" ]";
  meanwhile("echo pen > a; git commit -qam pen", refresh);
  must(refresh);
  EXPECT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(must("git status -s; git log -1 --format=%s"), "pen\n");
}

TEST_F(OverlayConflict, ThePensGitStatusIsNone) {
  git_init();
  meanwhile("touch -d @9 dir/c; git status -s; echo pen > a",
            "echo user > b; git commit -qam user");
  EXPECT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(must("git status -s"), " M a\n");
}

TEST_F(OverlayConflict, AFetchOnBothSidesIsNone) {
  git_init();
  must("git clone -q --bare . ~/up; git remote add origin ~/up");
  overlaid("git fetch -q origin; echo pen > a; git commit -qam pen", {"--mount", home + "/up"});
  must("git -C ~/up branch later; git fetch origin");
  EXPECT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(must("git status -s; git log -1 --format=%s; git branch -r --list '*/later'"),
            "pen\n  origin/later\n");
}

TEST_F(OverlayConflict, TheAdviceAfterCommitsOnBothSidesLeadsToAMerge) {
  git_init();
  const std::string id = overlaid(
      "echo pen | tee a > new; git add .; git commit -qm pen; echo draft > dir/c; git rev-parse "
      "HEAD");
  must("echo user > b; git commit -qam user");
  const Result result = run({"--apply"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(has(result.err, "git merge ID"));
  EXPECT_TRUE(has(result.err, "first read git diff HEAD...ID"));
  EXPECT_TRUE(lacks(result.err, "move yours away"));
  EXPECT_TRUE(ok(sh("git merge -q --no-edit " + id)));
  EXPECT_TRUE(ok(sh("agentpen --discard .git && agentpen --apply")));
  EXPECT_EQ(must("cat a new b dir/c; git status -s"), "pen\npen\nuser\ndraft\n M dir/c\n");
  EXPECT_TRUE(nothing_is_held());
}

TEST_F(OverlayConflict, CommitsOnBothSidesLeaveTheRepositoryWholeAndMergeable) {
  git_init();
  const std::string id =
      overlaid("echo pen > a; git commit -qam pen; git gc -q; git rev-parse HEAD");
  must("echo user > b; git commit -qam user");
  EXPECT_TRUE(has(diff(), id.substr(0, 12)));
  const Result result = run({"--apply", ".git"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(has(result.err, "conflict: .git/refs/heads/main"));
  EXPECT_EQ(must("git fsck --no-dangling; git status -s; git log -1 --format=%s"), "user\n");
  EXPECT_EQ(must("git merge -q --no-edit " + id + "cat a b"), "pen\nuser\n");
}

}  // namespace
}  // namespace agentpen::test
