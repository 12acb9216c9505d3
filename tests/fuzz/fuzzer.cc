// libFuzzer's entry point. The environment variable RANKEX_FUZZ_TARGET says which target it is for.

#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "tests/fuzz/targets.h"

namespace {

const rankex::FuzzTarget& ChosenTarget() {
  const char* name = std::getenv("RANKEX_FUZZ_TARGET");
  for (const rankex::FuzzTarget& target : rankex::FuzzTargets()) {
    if (name != nullptr && target.name == name) return target;
  }
  std::cerr << "RANKEX_FUZZ_TARGET must name a target of tests/fuzz/targets.cc\n";
  std::exit(2);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const rankex::FuzzTarget& target = ChosenTarget();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
