// What a project-relative path inside a `.git` directory is for.
#pragma once

#include <cstdint>
#include <string_view>

namespace agentpen::overlay {

enum class GitRole : std::uint8_t {
  none,     // not in a `.git` directory, or nothing that git keeps as plain data
  object,   // named after its content, so it can be added in any order
  index,    //
  ref,      // HEAD, packed-refs or a loose ref
  scratch,  // rewritten by everyday commands and never missed
  state,    // reflogs, an unfinished merge and the like
};

struct GitPath {
  GitRole role = GitRole::none;
  std::string_view top;        // the outermost `.git` directory, or ""
  std::string_view directory;  // the same, or a submodule's or worktree's directory inside it
  std::string_view name;       // the rest of the path
};

GitPath classify(std::string_view path);

// Whether it is a remote-tracking ref or the log of one, which the next fetch puts right.
bool tracks_remote(const GitPath& path);

}  // namespace agentpen::overlay
