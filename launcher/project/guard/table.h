// The files that editors, shells, hook managers and agents run from a project.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/policy/policy.h"

namespace agentpen::guard {

enum class Handling : std::uint8_t {
  hold,    // runs unasked: read-only if it exists, held if it is new
  keep,    // the same, but an agent saves its permissions there, so pens get a copy of their own
  pin,     // its tool asks first: read-only if it exists, reported if it is new
  report,  // everyday source that an installed git hook reads: reported if it is new or changed
};

struct Rule {
  std::string path;  // a file or a tree, in any directory of the project
  Handling handling;
};

class Table {
 public:
  // The built-in rules and those of every agent preset.
  explicit Table(const Policy& policy);
  explicit Table(std::vector<Rule> rules);

  const std::vector<Rule>& rules() const { return rules_; }
  // Whether a name is a component of some rule.
  bool mentions(std::string_view name) const;
  // The rule for a path relative to the project, or for a tree that holds it.
  const Rule* rule_for(std::string_view path) const;
  // Whether a symlink at this relative path would decide what some rule's path leads to.
  bool leads_to_rule(std::string_view path) const;

 private:
  std::vector<Rule> rules_;
  std::array<Strings, 256> names_;
};

// Whether a relative path lies among installed packages. Nobody starts an editor or an agent there,
// and the keys there are test data.
bool is_in_dependencies(std::string_view path);

}  // namespace agentpen::guard
