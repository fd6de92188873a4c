// inject PROCESS CALL PROGRAM...
//
// Runs the program and makes one system call fail with ENOMEM: call number CALL of process number
// PROCESS, both counted from 0. A process that has gone on to run another program is left alone.
// Says "injected" on stderr if it got that far.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>
#include <thread>

#include "launcher/base/error.h"
#include "launcher/base/fd.h"
#include "launcher/base/text.h"

namespace {

using agentpen::check;

// These cannot fail on a real system, or only manage memory and waiting.
bool never_fails(int call) {
  for (const int other : {SYS_exit,
                          SYS_exit_group,
                          SYS_rt_sigreturn,
                          SYS_futex,
                          SYS_close,
                          SYS_brk,
                          SYS_mmap,
                          SYS_munmap,
                          SYS_mprotect,
                          SYS_getpid,
                          SYS_getppid,
                          SYS_gettid,
                          SYS_getuid,
                          SYS_geteuid,
                          SYS_getgid,
                          SYS_getegid,
                          SYS_umask,
                          SYS_madvise,
                          SYS_rt_sigaction,
                          SYS_set_tid_address,
                          SYS_set_robust_list,
                          SYS_rseq,
                          SYS_pidfd_send_signal,
                          SYS_shutdown}) {
    if (call == other) return true;
  }
  return false;
}

void answer_calls(int listener, unsigned process, unsigned call) {
  const auto self = static_cast<unsigned>(getpid());
  std::map<unsigned, unsigned> calls_of;
  unsigned first = 0;
  bool command_started = false;
  for (;;) {
    seccomp_notif request{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    seccomp_notif_resp response{request.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (request.data.nr == SYS_execve) {
      command_started = first != 0;
      if (first == 0) first = request.pid;
    } else if (first != 0 && request.pid != self && !command_started &&
               !never_fails(request.data.nr) && request.pid - first == process &&
               calls_of[request.pid]++ == call) {
      response = {request.id, 0, -ENOMEM, 0};
      agentpen::try_write_all(STDERR_FILENO, agentpen::strf("injected {}\n", request.data.nr));
    }
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const auto number = [argv](int index) {
    return static_cast<unsigned>(agentpen::parse_unsigned(argv[index]).value());
  };
  // The thread starts before the filter, which it is therefore free of. Until it has the listener
  // this one can make no call, not even to wake it.
  static std::atomic<int> listener = -1;
  std::thread([process = number(1), call = number(2)] {
    while (listener < 0) std::this_thread::yield();
    answer_calls(listener, process, call);
  }).detach();
  sock_filter notify = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
  const sock_fprog program{1, &notify};
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
  listener = static_cast<int>(check(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program),
      "load the filter"));
  // Not fork(), which would hold malloc's locks while it waits for the thread's answer.
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) _exit(execv(argv[3], argv + 3));
  int status = 0;
  wait(&status);
  _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
