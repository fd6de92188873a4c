// Paths as text. Nothing here touches the file system.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace agentpen {

// `directory`/`name`; an absolute `name` stands alone, and an empty side is left out.
std::string path_join(std::string_view directory, std::string_view name);

// "/a/b" gives "/a", "/a" and "/" give "/", and "a" gives "".
std::string_view path_parent(std::string_view path);
std::string_view path_name(std::string_view path);

// Drops ".", doubled and trailing slashes, and folds "..".
std::string path_normalize(std::string_view path);

// Whether `path` is `directory` or lies below it, by whole components. Both must be normalized.
bool is_within(std::string_view path, std::string_view directory);

// The first of the directories that `path` is within, or null.
const std::string* first_holding(const std::vector<std::string>& directories,
                                 std::string_view path);

// What follows `directory` in a `path` that is within it; "" for the directory itself.
std::string_view path_below(std::string_view path, std::string_view directory);

// Replaces a leading "~" or "~/" with `home`.
std::string expand_home(std::string_view path, std::string_view home);

}  // namespace agentpen
