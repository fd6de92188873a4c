// What the project guard moved aside, kept until the user applies or discards it.
//
// Each item is a directory under PROJECT_STATE/held, named so that older ones sort first. It has a
// `record` and, unless it is a config change, the `content`. Items are only ever added whole and
// under a fresh name, so any number of pens can hold things at once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/dir.h"
#include "launcher/base/text.h"
#include "launcher/policy/facts.h"

namespace agentpen::held {

// One key of a git config file, with all of its values. No values: the key is absent.
struct ConfigChange {
  std::string key;  // as `git config --list` spells it
  Strings before;
  Strings after;
  bool operator==(const ConfigChange&) const = default;
};

struct Item {
  enum class Kind : std::uint8_t {
    moved,    // was taken away from `destination`
    content,  // is meant to replace what is at `destination`
    config,   // `changes` to the git config file at `destination`
  };
  std::string id;
  Kind kind = Kind::moved;
  std::string destination;  // absolute and free of symlinks; it may lie outside the project
  std::string reason;       // a few words for the user, such as "a git hook"
  std::vector<ConfigChange> changes{};
};

class Store {
 public:
  // Touches nothing. Everything that holds has reached the disk when it returns, or throws Error.
  Store(const User& user, std::string_view project);

  // Moves a file, symlink or tree out of `from`, whatever its mode or its directory's. Its
  // destination is from.path()/name unless one is given. Returns false if nothing is there.
  bool hold(const Dir& from, std::string_view name, std::string_view reason,
            std::string_view destination = {}) const;
  // These two add nothing if the newest item for that place says the same.
  void hold_content(std::string_view destination, std::string_view content, mode_t mode,
                    std::string_view reason) const;
  void hold_config(std::string_view config_file, const std::vector<ConfigChange>& changes,
                   std::string_view reason) const;

  // Completes each `hold` that was interrupted, or says where the thing lies.
  void recover() const;

  // Oldest first.
  std::vector<Item> list() const;
  // The directory in which the item's file, symlink or tree is named kContent.
  Dir open(const Item& item) const;
  void drop(const Item& item) const;

  static constexpr std::string_view kContent = "content";

 private:
  bool repeats_newest(const Item& item, std::string_view content) const;

  std::string path_;
};

}  // namespace agentpen::held
