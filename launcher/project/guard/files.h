// Small operations on absolute paths in a tree that a pen can write. None changes anything behind a
// symlink.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "launcher/base/dir.h"

namespace agentpen::guard {

Dir parent_of(std::string_view path);
// Like lstat, but gives nothing if a symlink is on the way.
std::optional<struct stat> status_of(const std::string& path);
bool has_type(const std::string& path, FileType type);

// Tells a file from one that later takes its name; "" if there is none. It lasts across reboots.
std::string identity_of(const std::string& path);
// Also changes with the file's content. It uses ctime, which cannot be forged.
std::string version_of(const std::string& path);

// Gives nothing unless it is a readable regular file of at most `limit` bytes.
std::optional<std::string> read_small(const std::string& path, std::size_t limit);
// Puts a new regular file there, which no descriptor or hard link of a pen leads to.
void replace_file(const std::string& path, std::string_view content);
// Gives the owner full access to a directory. Returns true if that changed its mode.
bool open_up(const std::string& directory);

}  // namespace agentpen::guard
