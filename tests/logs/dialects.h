// Makes up a failure, and prints it as each framework and version would.
#ifndef BFC_TESTS_LOGS_DIALECTS_H_
#define BFC_TESTS_LOGS_DIALECTS_H_

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "allocator/state/state.h"

namespace bfc::testing {

enum class Dialect : uint8_t {
  kTensorFlow0,
  kTensorFlow1_2,
  kTensorFlow1_14,
  kTensorFlow2,
  kMemoryDebug,
  kNewestXla,
  kJax,  // From here on there is no list of chunks.
  kJaxErrorOnly,
  kOnnxRuntime,
  kOnnxRuntimeVerbose,
  kPyTorch1_0,
  kPyTorch1_4,
  kPyTorch2,
};
inline constexpr int kDialectCount = 13;

struct Entry {
  char severity = 0;  // 0 for text that does not go through the logger.
  std::string text;   // May be several lines.
};

// A whole state with exact figures. Each free chunk is too small for the
// request.
State RandomFailure(std::mt19937_64& random);

std::vector<Entry> Print(const State& failure, Dialect dialect);

}  // namespace bfc::testing

#endif  // BFC_TESTS_LOGS_DIALECTS_H_
