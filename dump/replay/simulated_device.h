#ifndef BFC_DUMP_REPLAY_SIMULATED_DEVICE_H_
#define BFC_DUMP_REPLAY_SIMULATED_DEVICE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/backing/backing.h"
#include "allocator/backing/simulated_backing.h"

namespace bfc {

// Simulated memory with streams, for a replay on one thread.
//
// A history does not say when the device finished its work, so this assumes it
// is late: work is done when the step ends, kLag events after it was queued, or
// when the allocator waits for it, whichever comes first.
class SimulatedDevice final : public SimulatedBacking, public StreamEvents {
 public:
  static constexpr uint64_t kLag = 1000;

  // Call before each event of the history.
  void Advance(bool starts_step) {
    ++now_;
    if (starts_step) step_start_ = now_;
  }

  StreamEvents* stream_events() override { return this; }
  size_t largest_block() const override { return kGpuBlockBytes; }

  std::optional<Event> Record(Stream stream) override {
    marks_.push_back({stream, now_});
    return static_cast<Event>(marks_.size() - 1);
  }
  bool IsDone(Event event) override {
    const Mark& mark = MarkOf(event);
    return mark.time < step_start_ || mark.time + kLag <= now_ ||
           mark.time <= waited_until_[mark.stream];
  }
  bool Wait(Event event) override {
    const Mark& mark = MarkOf(event);
    uint64_t& waited_until = waited_until_[mark.stream];
    waited_until = std::max(waited_until, mark.time);
    return true;
  }
  bool Synchronize(Stream stream) override {
    waited_until_[stream] = now_;
    return true;
  }
  void Recycle(Event /*event*/) override {}

  bool SynchronizeAll() override {
    step_start_ = ++now_;
    return true;
  }

 private:
  struct Mark {
    Stream stream;
    uint64_t time;
  };

  const Mark& MarkOf(Event event) const {
    return marks_[static_cast<uintptr_t>(event)];
  }

  uint64_t now_ = 0;
  uint64_t step_start_ = 0;
  std::vector<Mark> marks_;
  absl::flat_hash_map<Stream, uint64_t> waited_until_;
};

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_SIMULATED_DEVICE_H_
