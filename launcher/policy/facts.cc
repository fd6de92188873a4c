#include "launcher/policy/facts.h"

#include <cctype>

#include "launcher/base/path.h"

namespace agentpen {
namespace {

std::string xdg_directory(const User& user, std::string_view name, std::string_view fallback) {
  const std::string value = user.variable(name);
  // The specification says to ignore a relative value.
  return value.starts_with('/') ? path_normalize(value) : path_join(user.home, fallback);
}

}  // namespace

std::string User::variable(std::string_view variable_name) const {
  const auto found = environment.find(variable_name);
  return found == environment.end() ? std::string() : found->second;
}

std::string User::config_home() const { return xdg_directory(*this, "XDG_CONFIG_HOME", ".config"); }
std::string User::data_home() const {
  return xdg_directory(*this, "XDG_DATA_HOME", ".local/share");
}
std::string User::cache_home() const { return xdg_directory(*this, "XDG_CACHE_HOME", ".cache"); }
std::string User::state_home() const {
  return xdg_directory(*this, "XDG_STATE_HOME", ".local/state");
}

std::string User::config_directory() const { return path_join(config_home(), "agentpen"); }
std::string User::state_directory() const { return path_join(state_home(), "agentpen"); }
std::string User::shim_directory() const { return path_join(data_home(), "agentpen/shims"); }

std::string User::project_state(std::string_view project) const {
  // "/" becomes "%" and any other odd byte "=XX". A name that would be too long goes on in a
  // subdirectory, after a "+".
  constexpr std::size_t kLongestName = 200;
  std::string path = path_join(state_directory(), "projects") + '/';
  std::size_t start = path.size();
  for (const char c : project) {
    if (path.size() - start >= kLongestName) {
      path += "+/";
      start = path.size();
    }
    const auto byte = static_cast<unsigned char>(c);
    if (c == '/') {
      path += '%';
    } else if (std::isalnum(byte) != 0 || c == '.' || c == '-' || c == '_') {
      path += c;
    } else {
      path += strf("={:02X}", byte);
    }
  }
  return path + ".d";
}

std::optional<Resolved> Facts::resolve(std::string_view path) const {
  constexpr std::size_t kMostLinks = 40;
  if (!path.starts_with('/')) return std::nullopt;
  Resolved result{.path = "/", .file = {}, .links = {}};
  Strings pending;
  const auto push = [&pending](std::string_view text) {
    const Strings parts = split(text, '/');
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
  };
  push(path);
  while (!pending.empty()) {
    const std::string part = std::move(pending.back());
    pending.pop_back();
    if (part.empty() || part == ".") continue;
    std::string next =
        part == ".." ? std::string(path_parent(result.path)) : path_join(result.path, part);
    const auto file = examine(next);
    if (!file) return std::nullopt;
    if (file->type != FileType::symlink) {
      result.path = std::move(next);
      continue;
    }
    if (result.links.size() == kMostLinks) return std::nullopt;
    result.links.push_back({std::move(next), file->link_target});
    if (file->link_target.starts_with('/')) result.path = "/";
    push(file->link_target);
  }
  const auto file = examine(result.path);
  if (!file) return std::nullopt;
  result.file = *file;
  return result;
}

std::string Facts::locate(std::string_view path) const {
  if (const auto found = resolve(path)) return found->path;
  if (path == "/" || !path.starts_with('/')) return std::string(path);
  return path_normalize(path_join(locate(path_parent(path)), path_name(path)));
}

}  // namespace agentpen
