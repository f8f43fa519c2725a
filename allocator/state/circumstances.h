// What a log or snapshot tells of a failure besides the pool's own figures.
// Plain data. It never changes a verdict, only the words and the advice.
#ifndef BFC_ALLOCATOR_STATE_CIRCUMSTANCES_H_
#define BFC_ALLOCATOR_STATE_CIRCUMSTANCES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "allocator/state/figures.h"

namespace bfc {

// Whose memory ran out.
enum class Platform : uint8_t {
  kUnknown,
  kNvidia,
  kAmd,
  kIntel,
  kApple,
  kTpu,
  kHost,
  kPinnedHost,
};

// Signs of how the job was run.
enum class Clue : uint8_t {
  kWindows,  // WSL too.
  kVllm,
  kComfyUi,
  kExpandableSegmentsOn,
  kNoExpandableSegments,  // This version or platform lacks them.
  kMaxSplitSizeOn,
  kMallocAsync,       // The driver's pool stands in for the framework's.
  kRequestIsSegment,  // The tensor may be smaller than the request named.
  kLimitIsInferred,   // From the pool and the device's free memory.
  kInBackwardPass,
  kInOptimizerStep,
  kLoadingWeights,
  kGenerating,
};

class Clues {
 public:
  constexpr Clues() = default;
  explicit constexpr Clues(uint64_t bits) : bits_(bits) {}

  constexpr void Add(Clue clue) { bits_ |= Bit(clue); }
  constexpr void Add(Clues others) { bits_ |= others.bits_; }
  constexpr bool Has(Clue clue) const { return (bits_ & Bit(clue)) != 0; }
  constexpr uint64_t bits() const { return bits_; }

 private:
  static constexpr uint64_t Bit(Clue clue) {
    return uint64_t{1} << static_cast<int>(clue);
  }

  uint64_t bits_ = 0;
};

struct OtherProcess {
  uint64_t id = 0;
  ByteRange bytes;
};

// Buffers that a file lists with no address: a compiler's plan for a function,
// or a summary by size.
struct ListedBuffers {
  ByteRange size;  // Of each.
  uint64_t count = 1;
  std::string shape;
  std::string op_name;
  std::string line;  // As "train.py:29".
};

struct Circumstances {
  Platform platform = Platform::kUnknown;
  Clues clues;
  // Who failed, where that is no Framework, such as "CuPy".
  std::string library;
  // The environment variable from which this build reads its settings.
  std::string settings_variable;

  std::vector<OtherProcess> other_processes;
  std::vector<ListedBuffers> listed_buffers;
  // What the compiled function that failed needs in all.
  std::optional<ByteRange> function_bytes;

  // For a message whose figures do not say it: what it means, and what helps.
  std::string meaning;
  std::vector<std::string> remedies;
  // Sentences on what else the file says, or on figures that disagree.
  std::vector<std::string> remarks;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_CIRCUMSTANCES_H_
