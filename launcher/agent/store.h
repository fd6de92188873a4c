// The directory that keeps one agent's state for one project:
//
//   copied    the format's version, and which version of each host file was copied
//   files/    the directories that pens see; everything below them is hostile
//   base/     under the same names, the host's versions that those were last merged with
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "launcher/base/dir.h"

namespace agentpen::agent {

// files/ or base/. No odd type, mode or size that a pen left there makes these fail.
class Shelf {
 public:
  static Shelf files(const std::string& store);
  static Shelf base(const std::string& store);

  bool has(std::string_view name) const;
  // Gives nothing for what is no readable regular file of at most `limit` bytes.
  std::optional<std::string> read(std::string_view name, std::size_t limit) const;
  void write(std::string_view name, std::string_view content, mode_t mode = 0600,
             Dir::Sync sync = Dir::Sync::no) const;
  void remove(std::string_view name) const;
  // Removes whatever is in the way.
  Dir make_directory(std::string_view name) const;

 private:
  explicit Shelf(Dir root) : root_(std::move(root)) {}

  Dir root_;
};

}  // namespace agentpen::agent
