// Where a tensor came from, and what it is for. Plain data.
#ifndef BFC_ALLOCATOR_STATE_PROVENANCE_H_
#define BFC_ALLOCATOR_STATE_PROVENANCE_H_

#include <cstdint>
#include <string>
#include <vector>

namespace bfc {

struct Frame {
  enum class Code : uint8_t {
    kUser,      // Python, outside installed libraries.
    kLibrary,   // Python.
    kAutograd,  // A node of the backward pass, such as "MmBackward0".
    kOperator,  // Such as "aten::linear".
  };

  Code code = Code::kUser;
  std::string file;  // Empty unless it is Python.
  int64_t line = 0;
  std::string function;
};

// Every call stack of a file, as one tree: stacks that begin alike share those
// calls. A stack is the index of its innermost call, and 0 is "unknown".
struct Stacks {
  struct Call {
    uint32_t caller = 0;  // A smaller index; 0 for an outermost call.
    uint32_t frame = 0;   // Index into `frames`.
  };

  std::vector<Frame> frames;
  std::vector<Call> calls = {Call()};

  // Requires a known stack.
  const Frame& Innermost(uint32_t stack) const {
    return frames[calls[stack].frame];
  }
};

enum class TensorKind : uint8_t {
  kOther,  // None of the rest, or the file cannot tell.
  kWeights,
  kGradients,
  kOptimizer,
  kActivations,  // With the temporaries of the backward pass.
};

struct Provenance {
  uint32_t stack = 0;
  // Readers leave these to dump/analysis/label.h.
  TensorKind kind = TensorKind::kOther;
  bool leaked = false;  // One of a pile that grows step after step.

  bool operator==(const Provenance&) const = default;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_PROVENANCE_H_
