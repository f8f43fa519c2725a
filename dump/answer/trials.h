// What a history adds to an answer, above all by replays under other settings.
#ifndef BFC_DUMP_ANSWER_TRIALS_H_
#define BFC_DUMP_ANSWER_TRIALS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "allocator/options.h"
#include "dump/model/history.h"

namespace bfc {

// One change of allocator or setting, replayed.
struct Trial {
  std::string change;   // Ready to paste.
  std::string setting;  // PyTorch's, alone. Empty for bfc's allocator.
  // Empty if the file cannot tell: it has no limit to try in, or the history
  // passes with less to spare than the rest of the job may need.
  std::optional<bool> runs;
  // Empty for a history that is too long to search.
  std::optional<uint64_t> smallest_limit_bytes;
  // By how much the limit could fall, at least. Empty unless it passes.
  std::optional<uint64_t> spare_bytes;
};

struct Hindsight {
  std::vector<Trial> trials;            // The most promising first.
  std::optional<uint64_t> limit_bytes;  // That they were tried in.
  std::optional<uint64_t> own_smallest_limit_bytes;  // If nothing failed.

  uint64_t peak_bytes = 0;         // With the request that the job died of.
  uint64_t likely_more_bytes = 0;  // After that request.
  // The peak of weights, gradients and optimizer state, with the state that the
  // optimizer was still making.
  uint64_t model_bytes = 0;
  std::optional<uint64_t> peak_without_batch_bytes;

  bool died = false;
  bool lacks_start = false;
  bool on_gpu = false;
  bool replayed = false;  // The failure is a replay's, not the job's.
  bool trains = false;    // It has gradients or optimizer state at any time.
};

// On the job as it ran. Makes the request that it died of an event.
Hindsight LookBack(History& history);

// On a replay that failed under `options`. Requires PrepareForReplay().
Hindsight LookBackOnReplay(const History& history, const Options& options);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_TRIALS_H_
