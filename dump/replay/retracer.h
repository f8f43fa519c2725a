#ifndef BFC_DUMP_REPLAY_RETRACER_H_
#define BFC_DUMP_REPLAY_RETRACER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/engine/pytorch_engine.h"
#include "allocator/policy/pytorch_rules.h"
#include "dump/model/history.h"
#include "dump/model/pytorch_record.h"

namespace bfc {

// Leads an allocator of policy=pytorch along a snapshot's own path: its
// starting segments, its calls of empty_cache() and its order of segments.
// The replay's addresses are invented; this knows which of the job's each
// stands for.
class Retracer {
 public:
  // The stream and pool of the replay, for those of the history.
  using ToRequest = absl::FunctionRef<Request(uint32_t stream, uint32_t pool)>;

  // Under other settings than the job's, or a limit below its starting pool,
  // the job could not have begun as it did: the replay then begins empty.
  Retracer(const History& history, Allocator& allocator, ToRequest to_request);

  // Call before each event.
  void Approach(size_t index);
  // Puts an older buffer where the job had it. Null if that cannot be done.
  void* Restore(uint32_t buffer);
  // Call for each buffer, as soon as it is placed.
  bool IsAsRecorded(uint32_t buffer, const Allocation& allocation);

  bool began_as_recorded() const { return began_as_recorded_; }

 private:
  using Segment = PyTorchRecord::Segment;

  void RestoreSegments(ToRequest to_request);
  uint64_t StartOfRange(const Segment& first) const;

  const History& history_;
  const PyTorchRecord& record_;
  const internal::PyTorchRules rules_;
  Allocator& allocator_;
  internal::PyTorchEngine& engine_;
  bool began_as_recorded_ = false;
  bool ranks_ = false;
  size_t times_emptied_ = 0;
  // From the job's address of each starting segment to the replay's.
  std::map<uint64_t, uint64_t> restored_;
  // The job's address of each region of the replay; empty if it had none such.
  absl::flat_hash_map<uint32_t, std::optional<uint64_t>> origins_;
};

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_RETRACER_H_
