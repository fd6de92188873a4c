// The environment: an allowlist, and the user's changes to it.
#include <algorithm>

#include "launcher/policy/view.h"

namespace agentpen {
namespace {

// clang-format off
constexpr std::string_view kForwarded[] = {
    "PATH", "SHELL", "LANG", "LANGUAGE", "TZ", "EDITOR", "VISUAL", "PAGER", "LESS", "CI",
    "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME",
    // What programs read to choose colours and key handling.
    "TERM", "COLORTERM", "COLORFGBG", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE",
    "LS_COLORS", "COLUMNS", "LINES", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERMINAL_EMULATOR",
    "TMUX_PANE", "ZELLIJ", "VTE_VERSION", "KITTY_WINDOW_ID", "KONSOLE_VERSION", "WEZTERM_VERSION",
    "WT_SESSION",
    // Not LC_*: ssh passes those on, so people carry other things in them.
    "LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT",
    "LC_MESSAGES", "LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
    "LC_TERMINAL",
};
// clang-format on

}  // namespace

void add_base_environment(Policy& policy) {
  const Origin origin{"default"};
  const User& user = policy.user;
  policy.set_variable("PATH", "/usr/local/bin:/usr/bin:/bin", origin);
  for (const std::string_view name : kForwarded) policy.forward_variable(std::string(name), origin);
  policy.set_variable("HOME", user.home, origin);
  policy.set_variable("USER", user.name, origin);
  policy.set_variable("LOGNAME", user.name, origin);
  policy.set_variable("XDG_RUNTIME_DIR", strf("/run/user/{}", user.uid), origin);
  policy.set_variable("AGENTPEN", policy.run_id, origin);

  // The shell's spelling of the working directory is kept, symlinks and all.
  const std::string& directory = policy.request.working_directory;
  const auto spelled = policy.facts.resolve(user.variable("PWD"));
  const bool same = spelled && spelled->path == directory;
  if (same) policy.show_links(*spelled, {"project"});
  policy.set_variable("PWD", same ? user.variable("PWD") : directory, origin);
}

void add_variable_changes(Policy& policy) {
  for (const auto& [change, origin] : policy.request.variables) {
    switch (change.kind) {
      case VariableChange::Kind::forward:
        policy.forward_variable(change.name, origin);
        break;
      case VariableChange::Kind::set:
        policy.set_variable(change.name, change.value, origin);
        break;
      case VariableChange::Kind::unset:
        policy.environment.erase(change.name);
        break;
    }
  }
}

}  // namespace agentpen
