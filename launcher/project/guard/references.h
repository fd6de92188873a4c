// Paths that a repository's config makes git run or read.
#pragma once

#include <map>
#include <string>

#include "launcher/policy/policy.h"
#include "launcher/project/git/config.h"
#include "launcher/project/git/layout.h"

namespace agentpen::guard {

// All paths are absolute, as git would spell them, and need not exist.
struct References {
  Strings configs;  // the user's own config files, and every included one
  Strings hooks;    // hook directories, or single hooks where the directory is the checkout itself
};

class ReferenceFinder {
 public:
  explicit ReferenceFinder(const Policy& policy) : policy_(policy) {}

  References of(const std::string& checkout, const git::Repository& repository);

 private:
  const git::Settings& settings_of(const std::string& file);
  void follow(const std::string& file, const std::string& checkout, References& found);

  const Policy& policy_;
  std::map<std::string, git::Settings> parsed_;
};

// The innermost directory at or above `path` that has a .git, short of the home directory; or "".
std::string enclosing_checkout(const Policy& policy, std::string_view path);

// husky's generated hooks in DIRECTORY/_ run the scripts in DIRECTORY.
bool is_generated_hook_directory(std::string_view path);

struct Trail {
  Strings links;    // every symlink on the way
  std::string end;  // free of symlinks; where it would be, if it is absent
};
// Unlike Facts::resolve, this also follows a symlink that leads to nothing.
Trail trail_of(const Facts& facts, const std::string& path);

// The symlinks in the first levels of a directory.
Strings links_below(const Facts& facts, const std::string& directory, int levels = 4);

}  // namespace agentpen::guard
