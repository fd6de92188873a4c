#include "launcher/project/git/index.h"

#include "launcher/base/path.h"

namespace agentpen::git {
namespace {

constexpr std::size_t kIndexLimit = std::size_t{1} << 30U;
constexpr std::uint32_t kNameLengthMask = 0xfff;
constexpr std::uint32_t kHasExtendedFlags = 0x4000;

// Once it has run past the end, it gives only empty results.
class IndexCursor {
 public:
  explicit IndexCursor(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::size_t left() const { return rest_.size(); }

  std::string_view take(std::size_t count) {
    ok_ = ok_ && count <= rest_.size();
    if (!ok_) return {};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint32_t number(std::size_t bytes) {
    std::uint32_t value = 0;
    for (const char c : take(bytes)) value = value << 8U | static_cast<unsigned char>(c);
    return value;
  }

  std::string_view until_nul() {
    const std::string_view text = take(rest_.find('\0'));
    take(1);
    return text;
  }

  // Seven bits a byte, where each further byte also adds one.
  std::size_t offset() {
    std::size_t byte = number(1);
    std::size_t value = byte & 0x7fU;
    for (int more = 0; (byte & 0x80U) != 0 && more < 4; ++more) {
      byte = number(1);
      value = (value + 1) << 7U | (byte & 0x7fU);
    }
    return value;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

bool read_entry(IndexCursor& cursor, std::uint32_t version, std::size_t hash_size,
                std::string& path, IndexEntry& entry) {
  const std::size_t start = cursor.left();
  cursor.take(24);  // times, device and inode
  entry.mode = cursor.number(4);
  cursor.take(12);  // owner, group and size
  entry.object_id = cursor.take(hash_size);
  const std::uint32_t flags = cursor.number(2);
  entry.flags = flags & ~kNameLengthMask;
  if ((flags & kHasExtendedFlags) != 0) entry.flags |= cursor.number(2) << 16U;
  if (version == 4) {
    const std::size_t dropped = cursor.offset();
    if (dropped > path.size()) return false;
    path.resize(path.size() - dropped);
    path += cursor.until_nul();
  } else {
    path = cursor.until_nul();
    cursor.take((8 - (start - cursor.left()) % 8) % 8);
  }
  entry.path = path;
  return cursor.ok() &&
         (flags & kNameLengthMask) == std::min<std::size_t>(path.size(), kNameLengthMask);
}

std::optional<std::string> read_index(std::string_view bytes, std::size_t hash_size,
                                      const IndexVisitor* visit) {
  IndexCursor cursor(bytes);
  if (cursor.take(4) != "DIRC") return std::nullopt;
  const std::uint32_t version = cursor.number(4);
  if (version < 2 || version > 4) return std::nullopt;
  std::string path;
  for (std::uint32_t count = cursor.number(4); count > 0; --count) {
    IndexEntry entry{};
    if (!read_entry(cursor, version, hash_size, path, entry)) return std::nullopt;
    if (visit != nullptr) (*visit)(entry);
  }
  std::string shared;
  while (cursor.ok() && cursor.left() > hash_size) {
    const std::string_view name = cursor.take(4);
    const std::string_view extension = cursor.take(cursor.number(4));
    if (name == "link") shared = "sharedindex." + to_hex(extension.substr(0, hash_size));
  }
  if (!cursor.ok() || cursor.left() != hash_size) return std::nullopt;
  return shared;
}

}  // namespace

std::optional<std::string> parse_index(std::string_view bytes, const IndexVisitor& visit) {
  // The file does not name its hash, but only one size makes the lengths in it add up.
  for (const std::size_t hash_size : {20, 32}) {
    if (read_index(bytes, hash_size, nullptr)) return read_index(bytes, hash_size, &visit);
  }
  return std::nullopt;
}

void visit_index(const Facts& facts, const std::string& git_directory, const IndexVisitor& visit) {
  const auto visit_file = [&](std::string_view name) {
    const std::string path = path_join(git_directory, name);
    const auto file = facts.resolve(path);
    if (!file || file->file.size > kIndexLimit) return std::string();
    return parse_index(facts.read(path, kIndexLimit).value_or(""), visit).value_or("");
  };
  const std::string shared = visit_file("index");
  if (!shared.empty()) visit_file(shared);
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char c : bytes) {
    text += kDigits[static_cast<unsigned char>(c) >> 4U];
    text += kDigits[static_cast<unsigned char>(c) & 15U];
  }
  return text;
}

}  // namespace agentpen::git
