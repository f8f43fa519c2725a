// libFuzzer's entry point. BFC_FUZZ_TARGET names the target.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "tests/fuzz/targets.h"

namespace bfc::fuzz {
namespace {

Target ChosenTarget() {
  const char* name = std::getenv("BFC_FUZZ_TARGET");
  for (const Target& target : kTargets) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("BFC_FUZZ_TARGET names no target");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Target target = ChosenTarget();
  const Outcome outcome =
      target.run({reinterpret_cast<const char*>(data), size});
  return outcome == Outcome::kNotMine ? -1 : 0;
}

}  // namespace bfc::fuzz
