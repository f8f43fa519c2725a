// What the CUDA driver's memory calls take on a card, in nanoseconds. The
// drivers that stand in for it add these up, and never sleep.
//
// On a 2 MiB handle, the means of kvcached's benchmark on an A100, and
// vAttention's figure for a release. What a larger handle adds, and plain
// memory, are from a published benchmark of an RTX 4050 laptop.
#ifndef BFC_ADAPTERS_HOLLOW_DRIVER_PRICES_H_
#define BFC_ADAPTERS_HOLLOW_DRIVER_PRICES_H_

#include <cstdint>

namespace bfc::driver_prices {

constexpr uint64_t MebibytesPastOnePage(uint64_t bytes) {
  return bytes >> 20 > 2 ? (bytes >> 20) - 2 : 0;
}

// For each handle, also where one call covers many.
inline constexpr uint64_t kCreate = 193'000;
inline constexpr uint64_t kMap = 1'500;
inline constexpr uint64_t kUnmap = 26'000;
constexpr uint64_t SetAccess(uint64_t bytes) {
  return 36'000 + (40 * MebibytesPastOnePage(bytes));
}
constexpr uint64_t Release(uint64_t bytes) {
  return 23'000 + (370 * MebibytesPastOnePage(bytes));
}

// Along the lines that join the times at 2 MiB, 128 MiB, 1 GiB and 4 GiB.
constexpr uint64_t Interpolated(const uint64_t (&microseconds)[4],
                                uint64_t bytes) {
  constexpr uint64_t kSizes[] = {0, 126, 1022, 4094};
  const uint64_t size = MebibytesPastOnePage(bytes);
  const int low = size < kSizes[1] ? 0 : size < kSizes[2] ? 1 : 2;
  return (1000 * microseconds[low]) +
         (1000 * (microseconds[low + 1] - microseconds[low]) *
          (size - kSizes[low]) / (kSizes[low + 1] - kSizes[low]));
}
constexpr uint64_t Malloc(uint64_t bytes) {
  return Interpolated({223, 286, 388, 631}, bytes);
}
constexpr uint64_t Free(uint64_t bytes) {
  return Interpolated({75, 152, 481, 1600}, bytes);
}

}  // namespace bfc::driver_prices

#endif  // BFC_ADAPTERS_HOLLOW_DRIVER_PRICES_H_
