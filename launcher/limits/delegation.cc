#include "launcher/limits/delegation.h"

#include "launcher/base/path.h"

namespace agentpen::limits {
namespace {

Strings words_in(const Facts& facts, const std::string& directory, std::string_view name) {
  return split(trim(facts.read(path_join(directory, name), 4096).value_or("")), ' ');
}

bool is_socket(const Facts& facts, const std::string& path) {
  const auto found = facts.resolve(path);
  return found && found->file.type == FileType::socket;
}

// Where systemd runs, it is the one writer of the tree, and may undo what anyone else sets up.
std::optional<Delegation> from_systemd(const Policy& policy) {
  const uid_t uid = policy.user.uid;
  const std::string runtime = uid == 0 ? "/run" : strf("/run/user/{}", uid);
  const std::string bus = uid == 0 ? "/run/dbus/system_bus_socket" : runtime + "/bus";
  if (!is_socket(policy.facts, runtime + "/systemd/private") || !is_socket(policy.facts, bus)) {
    return std::nullopt;
  }
  const std::string manager =
      uid == 0 ? kCgroupRoot
               : strf("{0}/user.slice/user-{1}.slice/user@{1}.service", kCgroupRoot, uid);
  Strings controllers = words_in(policy.facts, manager, "cgroup.controllers");
  const auto busctl = policy.find_helper("busctl");
  if (!busctl || controllers.empty()) return std::nullopt;
  return Delegation{
      .bus_command = {*busctl, "--address=unix:path=" + bus},
      .controllers = std::move(controllers),
      .how = uid == 0 ? "a scope from systemd" : "a scope from systemd's user manager"};
}

bool can_write(const Policy& policy, const std::string& path) {
  const auto file = policy.facts.examine(path);
  return file && file->owner == policy.user.uid && (file->mode & S_IWUSR) != 0;
}

bool is_mounted_read_only(const Facts& facts) {
  bool read_only = false;
  for (const std::string& line :
       split(facts.read("/proc/self/mounts", 4U << 20U).value_or(""), '\n')) {
    const Strings fields = split(line, ' ');
    if (fields.size() > 3 && fields[1] == kCgroupRoot) read_only = fields[3].starts_with("ro");
  }
  return read_only;
}

// The nearest cgroup at or above our own that the user owns and that can hand controllers down.
// Moving a process needs write access to cgroup.procs in the common ancestor, which is this one.
std::optional<Delegation> from_own_subtree(const Policy& policy, std::string directory) {
  for (; is_within(directory, kCgroupRoot); directory = std::string(path_parent(directory))) {
    if (!can_write(policy, directory) || !can_write(policy, directory + "/cgroup.procs")) break;
    // Only the true root, which has no cgroup.type, may hold processes and controlled children.
    const bool occupied = !words_in(policy.facts, directory, "cgroup.procs").empty();
    if (occupied && policy.facts.examine(directory + "/cgroup.type")) continue;
    const bool can_enable = can_write(policy, directory + "/cgroup.subtree_control");
    Strings controllers = words_in(policy.facts, directory,
                                   can_enable ? "cgroup.controllers" : "cgroup.subtree_control");
    if (controllers.empty()) continue;
    return Delegation{.directory = directory,
                      .controllers = std::move(controllers),
                      .how = "a cgroup in " + escape(directory)};
  }
  return std::nullopt;
}

}  // namespace

std::string cgroup_directory(std::string_view membership) {
  for (const std::string& line : split(membership, '\n')) {
    // A cgroup outside the reader's cgroup namespace starts with "/..".
    if (line.starts_with("0::/") && !line.starts_with("0::/..")) {
      return path_normalize(kCgroupRoot + line.substr(3));
    }
  }
  return "";
}

Delegation find_delegation(const Policy& policy) {
  const Facts& facts = policy.facts;
  if (!facts.examine(path_join(kCgroupRoot, "cgroup.controllers"))) {
    return {.how = strf("{} is not a cgroup v2 file system", kCgroupRoot)};
  }
  if (auto found = from_systemd(policy)) return *found;
  const std::string own = cgroup_directory(facts.read("/proc/self/cgroup", 65536).value_or(""));
  if (auto found = from_own_subtree(policy, own)) {
    if (is_mounted_read_only(facts)) return {.how = strf("{} is read-only", kCgroupRoot)};
    return *found;
  }
  return {.how = "no cgroup is delegated to you, and no systemd user manager is in reach"};
}

}  // namespace agentpen::limits
