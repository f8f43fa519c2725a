// One allocator's allocations, frees and failures, in order. Plain data.
#ifndef BFC_DUMP_MODEL_HISTORY_H_
#define BFC_DUMP_MODEL_HISTORY_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/model/pytorch_record.h"

namespace bfc {

inline constexpr uint32_t kNoStream = std::numeric_limits<uint32_t>::max();

struct Buffer {
  uint64_t bytes = 0;      // As requested, where the file says.
  uint64_t alignment = 0;  // 0 or a power of two.
  uint32_t name = 0;       // Index into History::names.
  uint32_t pool = 0;     // A private pool, counted from 1; 0 is the common one.
  uint64_t address = 0;  // Where the job had it; 0 if unknown.
  Provenance provenance;
  // It is the buffer that the event before its birth frees, at another size.
  bool resized = false;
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

// A request that failed when the job was recorded.
struct FailedRequest {
  Buffer request;
  size_t events = 0;  // How many had happened by then.
  int64_t step = 0;
  uint32_t stream = kNoStream;
  uint32_t thread = 0;
  // The pool and the device's free memory together, where the file says.
  std::optional<uint64_t> limit_bytes;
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
  std::shared_ptr<const Stacks> stacks;  // Null if the file has none.

  bool has_steps = false;
  uint32_t streams = 0;  // How many the file names.
  // Older buffers existed that the file does not list: answers are lower
  // bounds.
  bool hides_live_at_start = false;
  // The file's frees cannot be paired with its allocations, and are left out.
  bool frees_unknown = false;

  std::vector<FailedRequest> failures;  // In order.
  // Nothing was allocated after the last failure: the job died of it.
  bool died = false;
  // Where MakeFatalRequest() has put that request among the events.
  std::optional<size_t> fatal_event;
  // It begins with a pool much larger than the rest of it needs, so its busiest
  // part is probably missing.
  bool cut = false;
  uint64_t pool_at_start_bytes = 0;      // 0 if unknown.
  std::optional<PyTorchRecord> pytorch;  // For a snapshot.

  // The job needs at least what this history does, and maybe more.
  bool lower_bound() const { return hides_live_at_start || died || cut; }

  // Whether this event is the free that a resized buffer's birth follows.
  bool BeginsResize(size_t event) const {
    return event + 1 < events.size() &&
           events[event].kind == Event::Kind::kFree &&
           events[event + 1].kind == Event::Kind::kAllocate &&
           buffers[events[event + 1].buffer].resized;
  }

  std::string IdOf(uint32_t buffer) const {
    return ids.empty() ? std::to_string(uint64_t{buffer} + 1) : ids[buffer];
  }
};

// If the job died, makes the request that killed it an allocation like any
// other, as a replay needs it. Calling it again changes nothing.
void MakeFatalRequest(History& history);

}  // namespace bfc

#endif  // BFC_DUMP_MODEL_HISTORY_H_
