// What the overlay's end-to-end tests share.
#pragma once

#include "tests/world/world.h"

namespace agentpen::test {

class OverlayWorld : public World {
 public:
  // Runs a script in an overlay pen, expecting success, and gives its output.
  static std::string overlaid(const std::string& script, Strings flags = {}) {
    flags.emplace_back("--overlay");
    const Result result = in_pen("set -e; " + script, flags);
    EXPECT_TRUE(ok(result));
    return result.out;
  }

  // Runs `user` on the host while an overlay pen that has run `pen` waits.
  static Result meanwhile(const std::string& pen, const std::string& user) {
    Process process = start_in_pen("set -e; " + pen + "; echo waiting; cat", {"--overlay"});
    process.wait_for("waiting");
    must(user);
    return process.wait();
  }

  static std::string diff() {
    const Result result = run({"--diff"});
    EXPECT_TRUE(ok(result));
    return result.out;
  }

  static testing::AssertionResult nothing_is_held() {
    const Result result = run({"--diff"});
    return has(result.out + result.err, "agentpen: nothing is held");
  }
};

// With four files in the project.
class Overlay : public OverlayWorld {
 public:
  Overlay() {
    write("a", "one\n");
    write("b", "two\n");
    write("dir/c", "three\n");
    write("dir/sub/d", "four\n");
  }
};

}  // namespace agentpen::test
