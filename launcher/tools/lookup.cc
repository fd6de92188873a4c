#include "launcher/tools/lookup.h"

#include <algorithm>

#include "launcher/base/error.h"
#include "launcher/base/path.h"

namespace agentpen::tools {
namespace {

constexpr std::size_t kLongestWrapper = 2048;

Strings words_of(std::string_view line) { return split_words(line, " \t\"'"); }

// A shim, a link to agentpen, or a script of the user's own that runs `agentpen NAME`.
bool leads_back(const Resolved& program, const std::string& name, const User& user,
                const Facts& facts) {
  if (program.path == user.self) return name != path_name(user.self);
  if (program.file.size > kLongestWrapper) return false;
  const std::string text = facts.read(program.path, kLongestWrapper).value_or("");
  if (!text.starts_with("#!")) return false;
  return std::ranges::any_of(split(text, '\n'), [&name](const std::string& line) {
    if (trim(line).starts_with('#')) return line.starts_with(kShimMark);
    const Strings words = words_of(line);
    const auto launcher = std::ranges::find(words, "agentpen", path_name);
    return launcher != words.end() && std::find(launcher + 1, words.end(), name) != words.end();
  });
}

struct Match {
  std::string path;
  bool executable;
};

// Like execvp, this keeps a file that cannot be executed only for want of a better one.
std::optional<Match> search(const std::string& name, const User& user, const Facts& facts) {
  std::optional<Match> match;
  for (const std::string& directory : search_path(user)) {
    const std::string path = path_join(directory, name);
    // One look at the whole path spares the walk through every directory that lacks the name.
    const auto found = facts.examine(path) ? facts.resolve(path) : std::nullopt;
    if (!found || found->file.type == FileType::directory) continue;
    if (leads_back(*found, name, user, facts)) continue;
    if (is_executable(found->file)) return Match{path, true};
    if (!match) match = {path, false};
  }
  return match;
}

[[noreturn]] void refuse_to_execute(const std::string& path, FileType type) {
  const bool regular = type == FileType::regular;
  throw Error(strf("cannot run {}: it is not {}", escape(path), regular ? "executable" : "a file"),
              regular ? strf("If it is a program: chmod +x {}", shell_quote(path))
                      : "To choose the project's directory, use --project.",
              0, kExitNotExecutable);
}

// ".." is left in, since it may follow a symlink.
std::string absolute(std::string_view path, const User& user) {
  while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
  return path_join(user.current_directory, path == "." ? "" : path);
}

}  // namespace

bool is_executable(const FileFacts& file) {
  return file.type == FileType::regular && (file.mode & 0111U) != 0;
}

Strings search_path(const User& user) {
  if (!user.environment.contains("PATH")) return {"/usr/local/bin", "/usr/bin", "/bin"};
  Strings directories = split(user.variable("PATH"), ':');
  for (std::string& directory : directories) {
    directory = absolute(expand_home(directory, user.home), user);
  }
  return directories;
}

std::string find_command(const std::string& name, const User& user, const Facts& facts) {
  const std::string base_name(path_name(name));
  if (name.find('/') != std::string::npos) {
    std::string path = absolute(name, user);
    const auto found = facts.resolve(path);
    if (!found) {
      throw Error(strf("cannot run {}: there is no such file", escape(name)), "Check the path.", 0,
                  kExitNotFound);
    }
    if (!is_executable(found->file)) refuse_to_execute(name, found->file.type);
    if (!leads_back(*found, base_name, user, facts)) return path;
  }
  const auto match = base_name.empty() ? std::nullopt : search(base_name, user, facts);
  if (!match) {
    throw Error(strf("{}: command not found", name.empty() ? "''" : escape(base_name)),
                "Install it, add its directory to PATH, or give its full path.", 0, kExitNotFound);
  }
  if (!match->executable) refuse_to_execute(match->path, FileType::regular);
  return match->path;
}

std::optional<std::string> find_interpreter(const std::string& script, const User& user,
                                            const Facts& facts) {
  constexpr std::size_t kKernelReads = 256;
  const std::string head = facts.read(script, kKernelReads).value_or("");
  if (!head.starts_with("#!")) return std::nullopt;
  const Strings words = words_of(head.substr(2, head.find('\n') - 2));
  if (words.empty()) return std::nullopt;
  if (path_name(words[0]) != "env") return absolute(words[0], user);
  const auto name = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
    return !word.starts_with('-') && word.find('=') == std::string::npos;
  });
  if (name == words.end()) return std::nullopt;
  if (name->find('/') != std::string::npos) return absolute(*name, user);
  const auto match = search(*name, user, facts);
  return match ? std::optional(match->path) : std::nullopt;
}

bool looks_like_program(const std::string& path, const Facts& facts) {
  const std::string head = facts.read(path, 4).value_or("");
  return head.starts_with("#!") || head == "\177ELF";
}

Strings find_wrapped(const std::string& script, const User& user, const Facts& facts) {
  constexpr std::size_t kMostWrapped = 2;
  const std::string text = facts.read(script, kLongestWrapper).value_or("");
  if (!text.starts_with("#!") || text.size() == kLongestWrapper) return {};
  Strings programs;
  for (const std::string& line : split(text, '\n')) {
    if (trim(line).starts_with('#') || line.find("$@") == std::string::npos) continue;
    for (std::string& word : words_of(line)) {
      for (const std::string_view home : {"$HOME/", "${HOME}/", "~/"}) {
        if (word.starts_with(home)) word = path_join(user.home, word.substr(home.size()));
      }
      const auto found = facts.resolve(word);
      if (!found || !is_executable(found->file) || !looks_like_program(found->path, facts))
        continue;
      programs.push_back(std::move(word));
      if (programs.size() == kMostWrapped) return programs;
    }
  }
  return programs;
}

}  // namespace agentpen::tools
