// The one trouble that a report's first line and first advice are about.
#ifndef BFC_DUMP_ANALYSIS_DIAGNOSIS_H_
#define BFC_DUMP_ANALYSIS_DIAGNOSIS_H_

#include <cstdint>
#include <optional>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"

namespace bfc {

// The cause if there is one, else the verdict, parted where the cures differ.
enum class Trouble : uint8_t {
  kNone,
  kAbsurdSize,
  kOneTensor,
  kOverIntelLimit,
  kCapped,
  kDeviceHadRoom,
  kOthersHoldIt,
  kOwnOutside,
  kLeak,
  kGraphPools,
  kOtherStream,
  kFull,
  kFragmented,
  kPadding,
  kNotYetSafe,
  kWouldGrow,
  kRefused,
  kUnknown,
};

struct Diagnosis {
  Trouble trouble = Trouble::kNone;
  // The state's, but for `barely_free`.
  Figures figures;
  // Set if the device reported hardly more free memory than the request. A
  // driver keeps some back, so `figures` have just too little.
  std::optional<ByteRange> barely_free;

  // What is held outside the pool, if it is more than a context: by this
  // process, and by others or nobody knows whom.
  std::optional<ByteRange> own_outside;
  std::optional<ByteRange> others_outside;

  // The compiled function that failed is too small to be what fills a device.
  bool function_is_small = false;
};

Diagnosis Diagnose(const State& state, const Figures& figures);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_DIAGNOSIS_H_
