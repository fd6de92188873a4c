// Formatting, splitting, and making untrusted bytes safe to show.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace agentpen {

using Strings = std::vector<std::string>;

std::string vstrf(fmt::string_view format, fmt::format_args arguments);

// fmt::format. Debian ships no static {fmt}, so text.cc compiles it once for the whole program.
template <typename... Args>
std::string strf(fmt::format_string<const Args&...> format, const Args&... arguments) {
  return vstrf(format, fmt::make_format_args(arguments...));
}

// Spells control characters, direction overrides and invalid UTF-8 as \xNN. The result is valid
// UTF-8 on one line, and escaping it again changes nothing.
std::string escape(std::string_view bytes);

// One shell word that means exactly `bytes` and holds no control character.
std::string shell_quote(std::string_view bytes);

// Splits at every separator, keeping empty fields. Empty text has no fields.
Strings split(std::string_view text, char separator);
// Splits at runs of any of the separators, so no word is empty.
Strings split_words(std::string_view text, std::string_view separators = " \t\n");
std::string join(const Strings& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

// Decimal digits only: no sign, space or overflow.
std::optional<std::uint64_t> parse_unsigned(std::string_view digits);

// "1 file", "3 files".
std::string count_of(std::size_t count, std::string_view noun);

std::string to_hex(std::string_view bytes);
// `bytes` random bytes from the kernel, in hexadecimal.
std::string random_hex(std::size_t bytes);

}  // namespace agentpen
