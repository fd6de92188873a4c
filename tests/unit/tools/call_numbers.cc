// Prints the name and number of every system call, as initializers for seccomp_test.cc.
#include <seccomp.h>

#include <cstdio>
#include <cstdlib>

static void print(const char* label, unsigned architecture) {
  for (int number = 0; number < 1024; ++number) {
    char* name = seccomp_syscall_resolve_num_arch(architecture, number);
    if (name != nullptr) std::printf("{Architecture::%s, \"%s\", %d},\n", label, name, number);
    std::free(name);
  }
}

int main() {
  print("x86_64", SCMP_ARCH_X86_64);
  print("aarch64", SCMP_ARCH_AARCH64);
}
