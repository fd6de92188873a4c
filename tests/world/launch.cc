#include "tests/world/launch.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "launcher/base/error.h"

namespace agentpen::test {
namespace {

// `at_rest` keeps CAP_KILL, so that a test can end what it started as root.
enum class Powers { at_rest, effective, inherited };

void set_powers(Powers powers) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  check(syscall(SYS_capget, &header, sets.data()), "read capabilities");
  for (auto& set : sets) {
    set.effective = powers == Powers::at_rest ? 0 : set.permitted;
    set.inheritable = powers == Powers::inherited ? set.permitted : 0;
  }
  sets[0].effective |= sets[0].permitted & (1U << CAP_KILL);
  check(syscall(SYS_capset, &header, sets.data()), "set capabilities");
  if (powers != Powers::inherited) return;
  // Numbers that the world lacks are refused.
  for (int number = 0; number < 64; ++number) {
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0);
  }
}

void become_root() {
  if (World::has_real_root()) {
    check(setresgid(0, 0, 0), "become root");
    check(setresuid(0, 0, 0), "become root");
    return;
  }
  const std::string uid_map = strf("0 {} 1", getuid());
  const std::string gid_map = strf("0 {} 1", getgid());
  check(unshare(CLONE_NEWUSER), "make a user namespace");
  write_kernel_file("/proc/self/uid_map", uid_map);
  write_kernel_file("/proc/self/gid_map", gid_map);
}

[[noreturn]] void replace_with(const Strings& argv) {
  execvp(argv[0].c_str(), c_strings(argv).data());
  throw_errno("run", argv[0]);
}

void run_privileged(const std::string& script) {
  Child shell = fork_child([&]() -> int {
    if (World::has_real_root()) become_root();
    set_powers(Powers::inherited);
    replace_with({"bash", "-ec", script});
  });
  if (shell.wait() != 0) throw Error("the test's set-up script failed");
}

void attach(const std::array<int, 3>& streams) {
  check(setsid(), "start a session");
  for (int number = 0; number < 3; ++number) check(dup2(streams[number], number), "dup2");
  if (isatty(0) != 0) check(ioctl(0, TIOCSCTTY, 0), "take the terminal");
}

}  // namespace

Privileged::Privileged() { set_powers(Powers::effective); }
Privileged::~Privileged() { set_powers(Powers::at_rest); }

void enter_network(Net net) {
  const Privileged privileged;
  if (net == Net::offline) {
    check(unshare(CLONE_NEWNET), "make a network namespace");
    run_privileged("ip link set lo up");
    return;
  }
  const char* path = net == Net::host ? "/run/world/host.net" : "/run/world/internet.net";
  check(setns(open_path(path, O_RDONLY).get(), CLONE_NEWNET), "enter", path);
}

Child launch(const Strings& argv, const How& how, const std::array<int, 3>& streams) {
  return fork_child([&]() -> int {
    reset_signals();
    attach(streams);
    close_all_except({});
    enter_network(how.net);
    check(chdir(World::path(".").c_str()) == 0 ? 0 : chdir("/"), "change directory");
    set_powers(Powers::effective);
    if (!how.setup.empty()) {
      check(unshare(CLONE_NEWNS), "make a mount namespace");
      run_privileged(how.setup);
    }
    if (how.root) become_root();
    // Again, since the set-up may have covered it.
    check(chdir(World::path(how.directory).c_str()), "enter", World::path(how.directory));
    for (const std::string& entry : how.env) {
      if (entry.find('=') == std::string::npos) {
        unsetenv(entry.c_str());
      } else {
        putenv(const_cast<char*>(entry.c_str()));
      }
    }
    // With nothing inheritable, exec leaves alice no capability.
    replace_with(argv);
  });
}

void kill_group(const Child& child) {
  if (child) kill(-child.pid(), SIGKILL);
}

}  // namespace agentpen::test
