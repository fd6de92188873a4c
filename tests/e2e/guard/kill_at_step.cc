// kill-at-step all|self|first N COMMAND...
//
// Runs agentpen under ptrace, and sends SIGKILL just after the Nth system call with which one of
// its processes outside the pen changes a file or sends a message. The signal goes to all of those
// processes, to the one that made the call, or to the first. Waits until every descendant is gone.
// Exits 0 if it came to the kill, and 1 if the run had fewer steps.
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <set>
#include <string>

namespace {

// `entered` keeps the call that each process is in.
bool has_taken_step(pid_t pid, std::map<pid_t, unsigned long>& entered) {
  __ptrace_syscall_info call{};
  if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof call, &call) < 0) return false;
  if (call.op == PTRACE_SYSCALL_INFO_ENTRY) entered[pid] = call.entry.nr;
  if (call.op != PTRACE_SYSCALL_INFO_EXIT || call.exit.is_error != 0) return false;
  const std::set<unsigned long> steps{SYS_mkdirat, SYS_renameat, SYS_renameat2, SYS_symlinkat,
                                      SYS_linkat,  SYS_unlinkat, SYS_write,     SYS_sendmsg};
  return steps.contains(entered[pid]);
}

bool is_in_pen(pid_t pid) {
  const auto name_of = [](const std::string& process) {
    std::string target(64, '\0');
    return readlink(("/proc/" + process + "/ns/pid").c_str(), target.data(), 64) < 0 ? "" : target;
  };
  const std::string name = name_of(std::to_string(pid));
  return !name.empty() && name != name_of("self");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const std::string victims = argv[1];
  long steps_left = std::strtol(argv[2], nullptr, 10);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t first = fork();
  if (first == 0) {
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    execv(argv[3], argv + 3);
    _exit(2);
  }
  int status = 0;
  waitpid(first, &status, 0);
  ptrace(PTRACE_SETOPTIONS, first, 0,
         PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC);
  ptrace(PTRACE_SYSCALL, first, 0, 0);

  std::set<pid_t> traced{first};
  std::map<pid_t, unsigned long> entered;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) {
      traced.erase(pid);
      continue;
    }
    const int event = status >> 16;
    const bool fresh = traced.insert(pid).second;
    if (steps_left == 0 && victims == "all") {
      kill(pid, SIGKILL);
    } else if (event == PTRACE_EVENT_EXEC || (fresh && is_in_pen(pid))) {
      // The pen and helper programs end with their parents.
      traced.erase(pid);
      ptrace(PTRACE_DETACH, pid, 0, 0);
      continue;
    }
    const bool in_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
    const bool stepped = in_call && steps_left > 0 && has_taken_step(pid, entered);
    if (stepped) --steps_left;
    if (stepped && steps_left == 0) {
      for (const pid_t each : traced) {
        if (victims == "all" || each == (victims == "self" ? pid : first)) kill(each, SIGKILL);
      }
    }
    ptrace(PTRACE_SYSCALL, pid, 0, in_call || fresh || event != 0 ? 0 : WSTOPSIG(status));
  }
  return steps_left == 0 ? 0 : 1;
}
