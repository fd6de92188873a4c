// libFuzzer's way into the one target that the build names.
#include <cstdint>

#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  agentpen::fuzz::FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
