// One allocator's memory at one moment, whether taken from a live allocator or
// read from a file. Plain data.
#ifndef BFC_ALLOCATOR_STATE_STATE_H_
#define BFC_ALLOCATOR_STATE_STATE_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/provenance.h"

namespace bfc {

inline constexpr int kBinCount = 21;

// TensorFlow's bin for a chunk: bin 0 starts at 256 bytes, bin 20 at 256 MiB.
constexpr int BinOf(uint64_t size) {
  return std::min<int>(kBinCount - 1, std::bit_width(size / 256 | 1) - 1);
}

struct Chunk {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t requested_size = 0;  // 0 if free or unknown.
  uint64_t step_id = 0;
  uint64_t action_count = 0;    // The allocation or free that last touched it.
  uint64_t freed_at_count = 0;  // Non-zero while a free chunk is pending.
  uint32_t op_name = 0;         // Index into State::names.
  bool in_use = false;
  Provenance provenance;

  int bin() const { return BinOf(size); }
  uint64_t end() const { return address + size; }
  // Freed, but a stream may still be using it.
  bool pending() const { return !in_use && freed_at_count != 0; }
  bool operator==(const Chunk&) const = default;
};

// A stretch of addresses within which free chunks can merge. In a paged state,
// the parts of a region that no chunk covers have been released.
struct Region {
  uint64_t address = 0;
  uint64_t size = 0;

  bool operator==(const Region&) const = default;
};

// Whose allocator it was, which decides the advice.
enum class Framework : uint8_t {
  kUnknown,
  kBfc,
  kTensorFlow,
  kJax,
  kPyTorch,
  kOnnxRuntime,
};

// TensorFlow's SnapShot: the bytes in use after an action.
struct SizeSample {
  uint64_t action_count = 0;
  uint64_t bytes_in_use = 0;
};

struct State {
  std::optional<std::string> allocator_name;
  // The rank or device, as a file that may hold several names it. May be empty.
  std::string origin;
  Framework framework = Framework::kUnknown;

  std::vector<Region> regions;            // In address order.
  std::vector<Chunk> chunks;              // In address order.
  bool complete = false;                  // `chunks` is the whole list.
  std::vector<std::string> names = {""};  // Operator names; 0 is "unnamed".

  // What the source says outright. Where the list is complete, sums over the
  // chunks take precedence: see FiguresOf().
  Figures stated;
  std::string failed_op_name;

  std::optional<uint64_t> num_allocs;
  std::optional<uint64_t> peak_bytes_in_use;
  std::optional<uint64_t> largest_alloc_size;
  std::vector<SizeSample> size_history;

  Circumstances circumstances;
  std::shared_ptr<const Stacks> stacks;  // Null if the file has none.
  uint32_t failed_stack = 0;
};

// The stated figures, completed from the chunk list if that is whole.
Figures FiguresOf(const State& state);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_STATE_STATE_H_
