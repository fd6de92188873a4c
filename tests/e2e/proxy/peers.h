// What the gate's and the broker's tests share.
#pragma once

#include "tests/world/world.h"

namespace agentpen::test {

// A command line that runs a function of peers.py.
inline std::string peer(const std::string& call) {
  return strf("python3 -S {}/tests/e2e/proxy/peers.py {}", kSource, call);
}

inline std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

inline const std::string kProxyUrl = strf("http://me:secret@{}:3128", kSpare4);

}  // namespace agentpen::test
