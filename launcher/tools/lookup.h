// Finding a program as a shell and the kernel would.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "launcher/policy/facts.h"

namespace agentpen::tools {

// The second line of a shim, up to its format's number.
inline constexpr std::string_view kShimMark = "# agentpen shim, format ";

bool is_executable(const FileFacts& file);

// The host's PATH as absolute directories, in order.
Strings search_path(const User& user);

// The absolute path of the command `name`, passing over whatever would start agentpen again.
// Throws an Error with exit status 126 or 127.
std::string find_command(const std::string& name, const User& user, const Facts& facts);

// The program that a script's first line names, also by way of env.
std::optional<std::string> find_interpreter(const std::string& script, const User& user,
                                            const Facts& facts);

// The programs that a short script hands its arguments to by their full paths: at most two, such
// as an interpreter and what it runs.
Strings find_wrapped(const std::string& script, const User& user, const Facts& facts);

// Whether a file starts as a program does. Some file systems, and some users, mark every file
// executable.
bool looks_like_program(const std::string& path, const Facts& facts);

}  // namespace agentpen::tools
