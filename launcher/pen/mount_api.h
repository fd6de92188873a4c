// The kernel's descriptor-based mount calls, which older C libraries do not wrap.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "launcher/base/fd.h"

namespace agentpen::pen {

inline constexpr unsigned kReadOnly = 0x1;
inline constexpr unsigned kNoSetuid = 0x2;
inline constexpr unsigned kNoDevices = 0x4;
inline constexpr unsigned kNoExec = 0x8;

// A key and its value; an empty value makes it a flag.
using MountOption = std::pair<const char*, std::string>;

// `target` is only used in messages. The first two give a mount that is not attached yet.
Fd new_file_system(const char* type, std::initializer_list<MountOption> options,
                   unsigned attributes, std::string_view target);
Fd clone_tree(const Fd& source, unsigned attributes, std::string_view target);
void attach(const Fd& mount, const Fd& point, std::string_view target);
// Mounts on an entry of a directory, without following it if it is a symlink.
void attach(const Fd& mount, int directory, const std::string& name, std::string_view target);
void make_read_only(int mount, std::string_view target);

// Stops mounts from passing between this namespace and the host's, in either direction.
void make_tree_private();
void pivot_into(int root);

}  // namespace agentpen::pen
