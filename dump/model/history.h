// One allocator's allocations and frees, in order. Plain data.
#ifndef BFC_DUMP_MODEL_HISTORY_H_
#define BFC_DUMP_MODEL_HISTORY_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "allocator/state/state.h"

namespace bfc {

inline constexpr uint32_t kNoStream = std::numeric_limits<uint32_t>::max();

struct Buffer {
  uint64_t bytes = 0;      // As requested, where the file says.
  uint64_t alignment = 0;  // 0 or a power of two.
  uint32_t name = 0;       // Index into History::names.
};

struct Event {
  enum class Kind : uint8_t { kLiveAtStart, kAllocate, kFree };

  Kind kind = Kind::kAllocate;
  uint32_t buffer = 0;  // Index into History::buffers.
  int64_t step = 0;
  // Small numbers, given in order of first appearance.
  uint32_t stream = kNoStream;
  uint32_t thread = 0;
};

// Readers guarantee that kLiveAtStart events come first; that buffer i is born
// in the i-th event that is not a free, and freed at most once, later; and that
// the live bytes never overflow.
struct History {
  std::optional<std::string> allocator_name;
  Framework framework = Framework::kUnknown;

  std::vector<Buffer> buffers;
  std::vector<Event> events;
  std::vector<std::string> names = {""};  // Operator names; 0 is "unnamed".
  // Each buffer's id as its file spells it. If empty, buffer i has id i + 1.
  std::vector<std::string> ids;

  bool has_steps = false;
  // Older buffers existed that the file does not list: answers are lower
  // bounds.
  bool hides_live_at_start = false;
  // The file's frees cannot be paired with its allocations, and are left out.
  bool frees_unknown = false;

  std::string IdOf(uint32_t buffer) const {
    return ids.empty() ? std::to_string(uint64_t{buffer} + 1) : ids[buffer];
  }
};

}  // namespace bfc

#endif  // BFC_DUMP_MODEL_HISTORY_H_
