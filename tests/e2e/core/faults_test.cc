// Launches under load and under failure, and the supervisor's own confinement.
#include <fcntl.h>
#include <unistd.h>

#include "launcher/host/probe.h"
#include "launcher/supervisor/confine.h"
#include "tests/e2e/core/leftovers.h"

namespace agentpen::test {
namespace {

class Faults : public World {};
class Supervisor : public World {};

TEST_F(Supervisor, ConfinesItself) {
  Process pen = start_in_pen("echo up; read _");
  pen.wait_for("up");
  EXPECT_EQ(
      must(strf("grep -hE '^(Seccomp|NoNewPrivs):' /proc/{}/task/*/status | sort -u", pen.pid())),
      "NoNewPrivs:\t1\nSeccomp:\t2\n");
  // Landlock shows in no file, so the call is looked for.
  must("strace -o ~/trace -e trace=landlock_restrict_self,seccomp,prctl agentpen true");
  EXPECT_TRUE(ok(sh("grep -E '^landlock_restrict_self.*= 0$' ~/trace"))) << read("~/trace");
}

TEST_F(Faults, FiftyPensRunAtOnce) {
  git_init();
  const std::string config = read(".git/config");
  std::vector<Process> pens;
  pens.reserve(50);
  for (int i = 0; i < 50; ++i) pens.push_back(start_in_pen("echo up; cat"));
  for (const Process& pen : pens) pen.wait_for("up");
  for (Process& pen : pens) {
    const Result result = pen.wait();
    EXPECT_TRUE(result.status == 0 && result.err.empty()) << result;
  }
  EXPECT_EQ(read(".git/config"), config);
  EXPECT_TRUE(wait_until([] { return leftovers().empty(); })) << leftovers();
}

TEST_F(Faults, AThousandLaunchesInARowLeaveNothing) {
  const Result result =
      sh("for i in $(seq 1000); do agentpen true || exit; done; find ~ /tmp -type f",
         {.timeout_seconds = 1800});
  EXPECT_TRUE(ok(result));
  EXPECT_EQ(result.out + result.err, "");
  EXPECT_TRUE(wait_until([] { return leftovers().empty(); })) << leftovers();
}

TEST_F(Faults, WithTooFewDescriptorsTheLaunchFailsClearlyOrWorks) {
  int refusals = 0;
  for (int limit = 5; limit <= 64; limit += 3) {
    const Result result = sh(strf("ulimit -n {}; exec agentpen echo ran", limit));
    if (result.status == 0) {
      EXPECT_EQ(result.out, "ran\n");
      continue;
    }
    ++refusals;
    EXPECT_EQ(result.out, "");
    EXPECT_TRUE(result.status == 125 && result.err.starts_with("agentpen: ")) << limit << result;
  }
  EXPECT_GT(refusals, 0);
  EXPECT_LT(refusals, 15);
}

TEST_F(Faults, AfterAnErrorInAnySetUpCallTheCommandRunsWhollyConfinedOrNotAtAll) {
  write("~/.ssh/key", "hush");
  write("hidden", "hush");
  const std::string report =
      "grep -E '^(Cap|NoNew|Seccomp|Uid)' /proc/self/status; kill -0 1; echo $? $$; "
      "cat ~/.ssh/key hidden /proc/1/environ /proc/self/cgroup /proc/net/route "
      "/proc/sys/user/max_user_namespaces; cut -d' ' -f5,6 /proc/self/mountinfo | grep ' rw'";
  const auto attempt = [&](int process, int call) {
    return sh(
        strf("exec {}/tests/e2e/core/inject {} {} {} --no-pasta --no-guard --hide hidden "
             "sh -c {}",
             kBuild, process, call, kAgentpen, shell_quote(report)));
  };
  const std::string confined = attempt(99, 0).out;
  ASSERT_TRUE(has(confined, "NoNewPrivs:\t1"));
  ASSERT_TRUE(lacks(confined, "hush"));
  int stopped = 0;
  // The supervisor, init, the network's builder, the gate's thread and the command.
  for (int process = 0; process < 5; ++process) {
    for (int call = 0;; ++call) {
      const Result result = attempt(process, call);
      if (result.err.find("injected") == std::string::npos) break;
      if (result.out.empty()) {
        ++stopped;
        ASSERT_NE(result.status, 0) << process << ' ' << call << result;
      } else {
        // The supervisor's last calls may fail once the command has started, and cut it short.
        ASSERT_TRUE(result.status == 125 ? confined.starts_with(result.out)
                                         : result.out == confined)
            << process << ' ' << call << result;
      }
    }
  }
  EXPECT_GT(stopped, 300);
  EXPECT_TRUE(wait_until([] { return leftovers().empty(); })) << leftovers();
}

}  // namespace
}  // namespace agentpen::test
