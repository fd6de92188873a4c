// The fixture of the gate's tests.
#pragma once

#include "tests/e2e/proxy/peers.h"

namespace agentpen::test {

inline constexpr const char* kFetched = "HTTP/1.1 200 OK\n";

class Gate : public World {
 protected:
  static Process serve_peer(const std::string& call, int port) {
    set_dns("spare.example.com", {kSpare4});
    return serve("exec " + peer(call), port, {.net = Net::internet});
  }

  // The supervisor is not dumpable, so only the machine's root can read these links.
  static std::string descriptors(const Process& pen) {
    return must(strf("ls -l /proc/{}/fd", pen.pid()), {.root = true});
  }

  // Every socket is open both ways, and no pipe is.
  static std::size_t two_way_descriptors(const Process& pen) {
    const std::string find = strf("find /proc/{}/fd -type l -perm -600 | wc -l", pen.pid());
    return std::stoul(must(find, {.root = true}));
  }

  static long resident_kb(const Process& pen) {
    const std::string status = read(strf("/proc/{}/status", pen.pid()));
    return std::stol(status.substr(status.find("RssAnon:") + 8));
  }
};

}  // namespace agentpen::test
