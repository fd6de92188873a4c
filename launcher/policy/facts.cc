#include "launcher/policy/facts.h"

#include <algorithm>
#include <cctype>

#include "launcher/base/path.h"

namespace agentpen {
namespace {

std::string xdg_directory(const User& user, std::string_view name, std::string_view fallback) {
  const std::string value = user.variable(name);
  // The specification says to ignore a relative value.
  return value.starts_with('/') ? path_normalize(value) : path_join(user.home, fallback);
}

struct Walk {
  Resolved reached;
  std::string missing;  // the first path on the way that is not there
};

// A launch resolves hundreds of paths, so this works in place.
Walk walk(const Facts& facts, std::string_view path) {
  constexpr std::size_t kMostLinks = 40;
  Walk result;
  std::string& here = result.reached.path;
  here.reserve(path.size());
  std::string pending(path);
  std::optional<FileFacts> file;
  for (std::size_t start = 0, end = 0; start < pending.size(); start = end + 1) {
    end = std::min(pending.find('/', start), pending.size());
    const std::string_view part = std::string_view(pending).substr(start, end - start);
    if (part.empty() || part == ".") continue;
    if (part == "..") {
      here.resize(here.empty() ? 0 : here.rfind('/'));
      file.reset();
      continue;
    }
    file = facts.examine(here.append("/").append(part));
    if (!file || (file->type == FileType::symlink && result.reached.links.size() == kMostLinks)) {
      result.missing = here;
      return result;
    }
    if (file->type != FileType::symlink) continue;
    result.reached.links.push_back({here, file->link_target});
    here.resize(file->link_target.starts_with('/') ? 0 : here.rfind('/'));
    pending = '/' + file->link_target + pending.substr(end);
    end = 0;
    file.reset();
  }
  if (here.empty()) here = "/";
  if (!file) file = facts.examine(here);
  if (file) {
    result.reached.file = std::move(*file);
  } else {
    result.missing = here;
  }
  return result;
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
  if (!path.starts_with('/')) return std::nullopt;
  Walk walked = walk(*this, path);
  if (!walked.missing.empty()) return std::nullopt;
  return std::move(walked.reached);
}

std::string Facts::locate(std::string_view path) const {
  if (!path.starts_with('/')) return std::string(path);
  Walk walked = walk(*this, path);
  if (walked.missing.empty()) return std::move(walked.reached.path);
  // Behind a dangling symlink there is no telling, so the link's own place counts.
  if (!walked.reached.links.empty() && path != "/") {
    return path_normalize(path_join(locate(path_parent(path)), path_name(path)));
  }
  return path_normalize(path);
}

}  // namespace agentpen
