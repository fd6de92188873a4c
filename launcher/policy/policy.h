// Everything a pen is granted, each grant with its origin. The features add to it in turn; it only
// reads the host, through Facts, and changes nothing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/policy/facts.h"
#include "launcher/policy/mount.h"
#include "launcher/policy/request.h"

namespace agentpen {

struct Variable {
  // Unset: the host's value, which is read at launch. So a plan names secrets and never holds them.
  std::optional<std::string> value;
  Origin origin;
};

class Policy {
 public:
  Policy(const Request& the_request, const User& the_user, const Facts& the_facts,
         std::string the_run_id);

  // Shows a host path at its own place, with every symlink that leads to it and without the secrets
  // below it. Gives nothing, and shows nothing, if the path is absent, if a symlink that a pen
  // could have planted leads out to it, or, for an automatic origin, if it is too broad or a
  // credential. An automatic grant never changes the access to something that is already visible.
  std::optional<Resolved> show(const std::string& path, Access access, const Origin& origin);

  // Shows the entries of a directory read-only, one by one, around the secrets and the steps that
  // are already there. What is left out this way cannot turn up later, as it can behind a mask.
  void show_entries(const std::string& directory, const Origin& origin);
  void show_links(const Resolved& resolved, const Origin& origin);

  // Adds a step. Order does not matter, except that of two with one target the later is used. A pin
  // on a mount can only make it read-only.
  void add(Mount mount);
  // Takes back the step at `target`, if there is one.
  void remove(std::string_view target);
  // Generates a file. In a tmpfs the pen can replace it like any other; over a bind it is mounted
  // on the file that is there.
  void add_file(std::string target, std::string content, const Origin& origin);
  // Masks a host path wherever it turns out to be visible.
  void hide(const std::string& path, const Origin& origin);

  // Counts a host path among the secrets, as those of secrets.h are. Call it before `show`.
  void keep_out(const std::string& path);
  // Each secret as spelled and as resolved.
  const std::set<std::string, std::less<>>& secrets() const { return secrets_; }

  // The innermost step that mounts something at or above a path. Pins do not count.
  const Mount* mount_over(std::string_view path) const;
  // That step, if it makes the host's own file visible at the path.
  const Mount* bind_showing(std::string_view path) const;
  // Whether the pen's writes at a path change the host's file at once, as under the overlay they do
  // not.
  bool writes_through(std::string_view path) const;

  void set_variable(const std::string& name, std::string value, const Origin& origin);
  // Does nothing where the host has no such variable.
  void forward_variable(const std::string& name, const Origin& origin);
  // The value that the pen would get so far.
  std::optional<std::string> variable(const std::string& name) const;

  // Whether a symlink-free path lies in the project or in a writable grant.
  bool pen_can_write(std::string_view path) const;
  // Whether the end of a resolved path, or any symlink on the way, is the pen's to change.
  bool pen_controls(const Resolved& resolved) const;
  // Whether a symlink-free path is $HOME, above it or above the project, or a directory that many
  // programs share, such as ~/.local/share, ~/.config, /tmp or /run.
  bool is_too_broad(std::string_view path) const;
  // A program that agentpen itself runs on the host, from a place that the pen cannot write.
  std::optional<std::string> find_helper(std::string_view name) const;

  const Request& request;
  const User& user;
  const Facts& facts;
  const std::string run_id;

  std::vector<Mount> mounts;
  std::map<std::string, Variable> environment;
  std::string program;  // the command's path
  Strings command;      // its argv

  // Network grants beyond the request's own, in the spelling of the flag of the same name.
  GivenStrings allow;
  GivenStrings allow_private;
  GivenStrings deny;
  std::vector<Given<std::uint16_t>> host_ports;
  std::vector<Given<PublishedPort>> published_ports;
  // Names whose refusal is expected, such as telemetry, and is left out of the summary.
  Strings quiet_hosts;

  Strings warnings;  // printed before the launch, unless --quiet
  Strings notes;     // printed with --verbose and --dry-run

 private:
  bool has_secret_below(const std::string& directory) const;

  std::vector<DirEntry> home_entries_;
  Strings writable_roots_;
  std::set<std::string, std::less<>> secrets_;
  std::map<std::string, std::size_t, std::less<>> mount_at_;
};

}  // namespace agentpen
