// Reads big-endian fields from hostile bytes. A read past the end gives zero or nothing, and marks
// the cursor as failed for good, so a parser may check once, after a run of reads.
#pragma once

#include <cstdint>
#include <string_view>

namespace agentpen::proxy {

// What an incremental parser has made of the bytes so far.
enum class Progress : std::uint8_t { more, done, error };

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }
  // Everything was read, and no more.
  bool finished() const { return ok_ && rest_.empty(); }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  // `width` is at most 4.
  std::uint32_t number(std::size_t width) {
    std::uint32_t value = 0;
    for (const char byte : take(width)) value = value << 8U | static_cast<unsigned char>(byte);
    return value;
  }

  // Bytes that follow their own length.
  std::string_view counted(std::size_t width) { return take(number(width)); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace agentpen::proxy
