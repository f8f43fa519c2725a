// The race's invented workloads. Each is the same on every run.
#ifndef BFC_BENCHMARKS_WORKER_WORKLOADS_H_
#define BFC_BENCHMARKS_WORKER_WORKLOADS_H_

#include <cstdint>
#include <string>

#include "timing/script.h"

namespace bfc::internal {

// Requests of 1,536 bytes among `count` holes of 1,024.
Script Holes(uint32_t count);

// Allocates `count` buffers of 256 to 4,096 bytes, then frees them in random
// order.
Script FillAndFree(uint32_t count);

// Keeps `count` such buffers alive, replacing one at random again and again.
Script Churn(uint32_t count);

// A script with no setup, as it lies in memory: every process of the race
// would otherwise parse its trace again. Both throw if the file fails them.
void SaveScript(const Script& script, const std::string& path);
Script SavedScript(const std::string& path);

}  // namespace bfc::internal

#endif  // BFC_BENCHMARKS_WORKER_WORKLOADS_H_
