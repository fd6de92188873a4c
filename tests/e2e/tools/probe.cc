// probe NAME: makes one system call that a pen refuses, and prints "ok" or the name of the error.
// A call that could do harm is given arguments that the kernel rejects.
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

struct Call {
  const char* name;
  long number;
  long arguments[3];
};

constexpr long kHighBit = 1L << 32;
constexpr long kUserModeOnly = 1;

constexpr Call kCalls[] = {
    {"ptrace", SYS_ptrace, {PTRACE_TRACEME}},
    {"process_vm_readv", SYS_process_vm_readv, {}},
    {"keyctl", SYS_keyctl, {-1}},
    {"add_key", SYS_add_key, {}},
    {"request_key", SYS_request_key, {}},
    {"mount", SYS_mount, {}},
    {"umount2", SYS_umount2, {}},
    {"chroot", SYS_chroot, {}},
    {"setns", SYS_setns, {-1}},
    {"fsopen", SYS_fsopen, {}},
    {"open_tree", SYS_open_tree, {-1}},
    {"mount_setattr", SYS_mount_setattr, {-1}},
    {"bpf", SYS_bpf, {-1}},
    {"perf_event_open", SYS_perf_event_open, {}},
    {"io_uring_setup", SYS_io_uring_setup, {}},
    {"userfaultfd", SYS_userfaultfd, {kUserModeOnly}},
    {"finit_module", SYS_finit_module, {-1}},
    {"reboot", SYS_reboot, {}},
    {"kexec_file_load", SYS_kexec_file_load, {-1, -1}},
    {"unshare", SYS_unshare, {CLONE_NEWUSER}},
    {"clone", SYS_clone, {CLONE_NEWUSER | SIGCHLD}},
    {"clone3", SYS_clone3, {}},
    {"packet", SYS_socket, {AF_PACKET, SOCK_RAW}},
    {"vsock", SYS_socket, {AF_VSOCK, SOCK_STREAM}},
    {"netlink", SYS_socket, {AF_NETLINK, SOCK_RAW, NETLINK_GENERIC}},
    // Standard input is a pipe, so nothing is typed.
    {"TIOCSTI", SYS_ioctl, {0, TIOCSTI}},
    {"TIOCSTI-high", SYS_ioctl, {0, TIOCSTI | kHighBit}},
    {"TIOCLINUX", SYS_ioctl, {0, TIOCLINUX}},
    {"x32", 0x40000000 | SYS_getpid, {}},
};

int report(long result) {
  std::puts(result >= 0 ? "ok" : strerrorname_np(errno));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3 && std::strcmp(argv[1], "seize") == 0) {
    return report(ptrace(PTRACE_SEIZE, std::strtol(argv[2], nullptr, 10), nullptr, nullptr));
  }
  for (const auto& [name, number, arguments] : kCalls) {
    if (argc != 2 || std::strcmp(argv[1], name) != 0) continue;
    const long result = syscall(number, arguments[0], arguments[1], arguments[2], 0L, 0L, 0L);
    if (number == SYS_clone && result == 0) _exit(0);
    return report(result);
  }
  return 2;
}
