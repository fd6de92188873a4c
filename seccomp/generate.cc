// Runs during the build: compiles tables.cc with libseccomp, and prints the source file that
// defines programs.h. Compiling a filter takes several times as long as loading it.
#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "seccomp/tables.h"

namespace agentpen::seccomp {
namespace {

using Code = std::vector<sock_filter>;

constexpr std::uint32_t kUnknownCall = SCMP_ACT_ERRNO(ENOSYS);

void require(int result, const std::string& what) {
  if (result != 0) throw std::runtime_error(what + ": " + std::strerror(-result));
}

// One libseccomp filter for one architecture.
class Stage {
 public:
  Stage(std::uint32_t architecture, std::uint32_t default_action)
      : architecture_(architecture), context_(seccomp_init(default_action), seccomp_release) {
    require(context_ ? 0 : -ENOMEM, "seccomp_init");
    if (architecture != seccomp_arch_native()) {
      require(seccomp_arch_add(context_.get(), architecture), "seccomp_arch_add");
      require(seccomp_arch_remove(context_.get(), SCMP_ARCH_NATIVE), "seccomp_arch_remove");
    }
    // A program of a foreign ABI could not even exit if its calls merely failed.
    require(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
            "set the action for foreign ABIs");
    require(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2), "ask for a binary tree");
  }

  void add(const std::string& call, std::uint32_t action,
           const std::vector<scmp_arg_cmp>& conditions = {}) {
    const int number = seccomp_syscall_resolve_name(call.c_str());
    require(number == __NR_SCMP_ERROR ? -ENOSYS : 0, "libseccomp does not know " + call);
    if (seccomp_syscall_resolve_name_arch(architecture_, call.c_str()) < 0) return;
    require(seccomp_rule_add_array(context_.get(), action, number, conditions.size(),
                                   conditions.data()),
            "add a rule for " + call);
  }

  Code code() const {
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
    require(file ? seccomp_export_bpf(context_.get(), fileno(file.get())) : -errno, "export");
    require(std::fseek(file.get(), 0, SEEK_SET) == 0 ? 0 : -errno, "seek");
    Code result(BPF_MAXINSNS);
    result.resize(std::fread(result.data(), sizeof(sock_filter), result.size(), file.get()));
    return result;
  }

 private:
  std::uint32_t architecture_;
  std::unique_ptr<void, void (*)(void*)> context_;
};

// Where `first` would give `verdict`, `second` decides instead.
Code chain(Code first, std::uint32_t verdict, const Code& second) {
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i].code != (BPF_RET | BPF_K) || first[i].k != verdict) continue;
    first[i] = BPF_STMT(BPF_JMP | BPF_JA, static_cast<std::uint32_t>(first.size() - i - 1));
  }
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// libseccomp takes a number that it cannot name only for the architecture that it runs on.
Code numbered_calls(const Table& table, std::uint32_t architecture) {
  Code code = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const NumberedCall& call : table.allowed_numbers) {
    if (call.x86_64_only && architecture != SCMP_ARCH_X86_64) continue;
    code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 1));
    code.push_back(BPF_STMT(BPF_RET | BPF_K, SCMP_ACT_ALLOW));
  }
  code.push_back(BPF_STMT(BPF_RET | BPF_K, kUnknownCall));
  return code;
}

// Within one libseccomp filter, allowing a call silently drops its conditional refusals. So the two
// are compiled apart, and then joined because each load has a cost of its own.
Code compile(const Table& table, std::uint32_t architecture) {
  Stage refusals(architecture, SCMP_ACT_ALLOW);
  for (const Refusal& refusal : table.refusals) {
    refusals.add(refusal.call, SCMP_ACT_ERRNO(refusal.error), refusal.conditions);
  }
  Stage allowlist(architecture, kUnknownCall);
  std::istringstream names(table.allowed);
  for (std::string name; names >> name;) allowlist.add(name, SCMP_ACT_ALLOW);
  return chain(refusals.code(), SCMP_ACT_ALLOW,
               chain(allowlist.code(), kUnknownCall, numbered_calls(table, architecture)));
}

// Prints a statement that returns the program for `architecture`, a variable of the printed code.
void print_return(const Table& table) {
  for (const auto& [name, architecture] :
       {std::pair{"x86_64", SCMP_ARCH_X86_64}, std::pair{"aarch64", SCMP_ARCH_AARCH64}}) {
    std::printf("static constexpr sock_filter %s[] = {\n", name);
    for (const sock_filter& step : compile(table, architecture)) {
      std::printf("  {0x%02x, %u, %u, 0x%x},\n", step.code, step.jt, step.jf, step.k);
    }
    std::puts("};");
  }
  std::puts("return architecture == Architecture::x86_64 ? Program(x86_64) : Program(aarch64);");
}

void print_source() {
  std::puts("// Generated from seccomp/tables.cc.");
  std::puts("#include \"seccomp/programs.h\"");
  std::puts("namespace agentpen::seccomp {");
  std::puts("Program pen_program(Architecture architecture, const Spec& spec) {");
  for (const Spec spec : {Spec{true, true}, Spec{true, false}, Spec{false, true}}) {
    std::printf("if (%sspec.allow_ptrace && %sspec.allow_nested) {\n", spec.allow_ptrace ? "" : "!",
                spec.allow_nested ? "" : "!");
    print_return(pen_table(spec));
    std::puts("}");
  }
  print_return(pen_table({}));
  std::puts("}\nProgram supervisor_program(Architecture architecture) {");
  print_return(supervisor_table());
  std::puts("}\n}");
}

}  // namespace
}  // namespace agentpen::seccomp

int main() {
  try {
    agentpen::seccomp::print_source();
    return std::fflush(stdout) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "seccomp/generate: %s\n", error.what());
    return 1;
  }
}
