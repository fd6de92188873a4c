// Which registries the user's own package tools are set to. Only the environment and files that no
// pen controls are read. Every URL that comes out has lost its user, password and query.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "launcher/policy/policy.h"

namespace agentpen::network {

struct RegistryUrl {
  std::string url;
  std::string source;             // the variable or file that set it
  bool is_tools_default = false;  // the tool in the pen needs no telling
};

struct Registries {
  std::vector<RegistryUrl> urls;
  bool replace_default = false;  // the public registry is not used beside them
  std::string also;              // a public host that is needed even so
  // What tells the tool in the pen.
  std::map<std::string, std::string> variables;
  std::map<std::string, std::string> ca_files;  // by the variable that names each
  std::string file;
  std::string content;
};

// With no setting in sight, this runs the user's npm to ask.
Registries npm_registries(const Policy& policy);
Registries python_registries(const Policy& policy);
Registries cargo_registries(const Policy& policy);
Registries go_registries(const Policy& policy);

}  // namespace agentpen::network
