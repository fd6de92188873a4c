#include "launcher/pen/namespaces.h"

#include <linux/capability.h>
#include <linux/sched.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "launcher/base/error.h"
#include "launcher/pen/diagnose.h"
#include "launcher/pen/mount_api.h"

namespace agentpen::pen {

Child clone_into_namespaces(const User& user, const std::function<int()>& body) {
  // Two come later: the network's, which is made beside the mounts, and the cgroup's, once init is
  // in the cgroup that becomes its root.
  constexpr unsigned long kFlags =
      CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_PIDFD;
  int pidfd = -1;
  clone_args arguments{};
  arguments.flags = kFlags;
  arguments.pidfd = reinterpret_cast<std::uintptr_t>(&pidfd);
  arguments.exit_signal = SIGCHLD;
  long pid = syscall(SYS_clone3, &arguments, sizeof arguments);
  // Container filters refuse clone3, whose flags they cannot read.
  if (pid < 0 && (errno == ENOSYS || errno == EPERM)) {
    pid = syscall(SYS_clone, kFlags | SIGCHLD, nullptr, &pidfd, nullptr, nullptr);
  }
  if (pid < 0) {
    const int code = errno;
    throw Error("cannot create the pen's namespaces: " + errno_text(code),
                namespace_remedy(code, user), code);
  }
  if (pid == 0) {
    try {
      _exit(body());
    } catch (const std::exception&) {
      _exit(kExitFailure);
    }
  }
  return {static_cast<pid_t>(pid), Fd(pidfd)};
}

void take_up_namespaces(const User& user) {
  // A parent that is dead already sends no signal, and getppid() is 0 here. So nothing runs in the
  // pen until the parent has answered a message sent after this.
  check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the pen's life to agentpen's");
  try {
    write_kernel_file("/proc/self/setgroups", "deny");
    write_kernel_file("/proc/self/gid_map", strf("{0} {0} 1", user.gid));
    write_kernel_file("/proc/self/uid_map", strf("{0} {0} 1", user.uid));
    make_tree_private();
  } catch (const Error& error) {
    // AppArmor lets the namespace be created, and refuses the first use of it.
    throw Error(error.what(), namespace_remedy(error.code(), user), error.code());
  }
}

void create_network_namespace(const User& user) {
  if (syscall(SYS_unshare, CLONE_NEWNET) == 0) return;
  const int code = errno;
  throw Error("cannot create the pen's network namespace: " + errno_text(code),
              namespace_remedy(code, user), code);
}

void forbid_nested_user_namespaces() {
  // From a namespace of its own, a process could remove a file that is a mount point in the pen.
  write_kernel_file("/proc/sys/user/max_user_namespaces", "0");
}

void drop_privileges() {
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
  check(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED),
        "give up root's privileges");
  int capability = 0;
  while (prctl(PR_CAPBSET_DROP, capability) == 0) ++capability;
  // EINVAL marks the end of the kernel's list.
  if (errno != EINVAL || capability <= CAP_AUDIT_READ)
    throw_errno("empty the capability bounding set");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  check(syscall(SYS_capset, &header, none.data()), "drop the capabilities");
}

}  // namespace agentpen::pen
