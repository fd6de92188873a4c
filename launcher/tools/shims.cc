// Small scripts that make an agent's plain name start it in a pen.
#include <unistd.h>

#include <algorithm>
#include <map>

#include "launcher/agent/agent.h"
#include "launcher/base/error.h"
#include "launcher/base/path.h"
#include "launcher/tools/lookup.h"
#include "launcher/tools/tools.h"

namespace agentpen::tools {
namespace {

constexpr std::uint64_t kShimFormat = 1;

std::string shim_header() {
  return strf("#!/bin/sh\n{}{}\n# `agentpen --remove-shims` removes this file.\n", kShimMark,
              kShimFormat);
}

std::string confined_shim(const std::string& name, const User& user) {
  return shim_header() + strf("exec {} -- {} \"$@\"\n", shell_quote(user.self), shell_quote(name));
}

// The search is left until it runs, as a version manager may have changed PATH by then.
std::string raw_shim(const std::string& name, const User& user) {
  return shim_header() + strf(R"(name={}
shims={}
rest=$PATH:
while [ -n "$rest" ]; do
  directory=${{rest%%:*}}
  rest=${{rest#*:}}
  program=${{directory:-.}}/$name
  if [ -f "$program" ] && [ -x "$program" ] && ! [ "$program" -ef "$shims/$name" ]; then
    exec "$program" "$@"
  fi
done
echo "$name-raw: $name is not on PATH" >&2
exit 127
)",
                              shell_quote(name), shell_quote(user.shim_directory()));
}

// The names of the shims in the directory. Other files are the user's, and are never touched.
Strings present_shims(const std::string& directory, const Facts& facts) {
  const std::string start = strf("#!/bin/sh\n{}", kShimMark);
  Strings names;
  for (const DirEntry& entry : facts.list(directory)) {
    if (entry.type != FileType::regular) continue;
    const std::string path = path_join(directory, entry.name);
    const std::string head = facts.read(path, start.size() + 32).value_or("");
    if (!head.starts_with(start)) continue;
    const std::string format =
        head.substr(start.size(), head.find('\n', start.size()) - start.size());
    if (parse_unsigned(format) != kShimFormat) {
      throw Error(strf("{} was written by a newer agentpen", escape(path)),
                  "Use that version, or delete the file.");
    }
    names.push_back(entry.name);
  }
  return names;
}

// Whether the shell would find the shims, and no agent ahead of them.
bool shims_come_first(const Strings& names, const User& user, const Facts& facts) {
  const std::string shims = facts.locate(user.shim_directory());
  for (const std::string& directory : search_path(user)) {
    if (facts.locate(directory) == shims) return true;
    const auto is_here = [&](const std::string& name) {
      return facts.resolve(path_join(directory, name)).has_value();
    };
    if (std::ranges::any_of(names, is_here)) return false;
  }
  return false;
}

std::string path_advice(const User& user) {
  const std::string directory = shell_quote(user.shim_directory());
  const std::string_view shell = path_name(
      user.environment.contains("SHELL") ? user.environment.find("SHELL")->second : user.shell);
  const bool fish = shell == "fish";
  const std::string file = fish                                ? "~/.config/fish/config.fish"
                           : shell == "bash" || shell == "zsh" ? strf("~/.{}rc", shell)
                                                               : "~/.profile";
  return strf(
      "They take effect once they are first on PATH. Make this the last line of {}:\n\n    {}\n",
      file,
      fish ? strf("fish_add_path --path --move {}", directory)
           : strf("export PATH={}:\"$PATH\"", directory));
}

void report(const Request& request, const std::string& text) {
  if (request.verbosity != Verbosity::quiet) write_all(STDOUT_FILENO, text, "standard output");
}

}  // namespace

int install_shims(const Request& request, const User& user, const Facts& facts) {
  const std::string directory = user.shim_directory();
  const Strings names = agent::names(request);
  const Strings present = present_shims(directory, facts);
  std::map<std::string, std::string> wanted;
  for (const std::string& name : names) {
    if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos ||
        name == "agentpen") {
      throw Error(strf("no shim can be named {}", shell_quote(name)),
                  "Rename that agent in the config.");
    }
    wanted[name] = confined_shim(name, user);
    wanted.try_emplace(name + "-raw", raw_shim(name, user));
  }
  for (const auto& [name, script] : wanted) {
    const std::string path = path_join(directory, name);
    if (facts.examine(path) && std::ranges::count(present, name) == 0) {
      throw Error(strf("{} is not one of agentpen's shims, so nothing was written", escape(path)),
                  "Move it out of the way, and try again.");
    }
  }
  const bool first = shims_come_first(names, user, facts);
  const Dir shims = Dir::create(directory);
  for (const auto& [name, script] : wanted) shims.write_atomic(name, script, 0755, Dir::Sync::yes);
  for (const std::string& name : present) {
    if (!wanted.contains(name)) shims.remove(name);
  }
  report(request,
         strf("Wrote shims for {} into {}.\n"
              "Each name runs its agent in a pen, and NAME-raw runs it unconfined.\n{}",
              escape(join(names, ", ")), escape(directory), first ? "" : path_advice(user)));
  return 0;
}

int remove_shims(const Request& request, const User& user, const Facts& facts) {
  const std::string directory = user.shim_directory();
  const Strings present = present_shims(directory, facts);
  if (present.empty()) {
    report(request, strf("There are no shims in {}.\n", escape(directory)));
    return 0;
  }
  const Dir shims = Dir::open(directory);
  for (const std::string& name : present) shims.remove(name);
  // Either stays if something else is in it.
  if (rmdir(directory.c_str()) == 0) rmdir(std::string(path_parent(directory)).c_str());
  report(request, strf("Removed {} from {}.\nYou can take that directory off PATH. A running "
                       "shell may need `hash -r`.\n",
                       count_of(present.size(), "shim"), escape(directory)));
  return 0;
}

}  // namespace agentpen::tools
