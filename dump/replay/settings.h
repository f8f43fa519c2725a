// Which allocators and settings suit a history.
#ifndef BFC_DUMP_REPLAY_SETTINGS_H_
#define BFC_DUMP_REPLAY_SETTINGS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "dump/model/history.h"

namespace bfc {

bool RanOnGpu(const History& history);

// Whether PyTorch's caching allocator served the history, as on a GPU.
bool RanOnPyTorchAllocator(const History& history);

// A pool for each stream costs memory, so policy=pytorch takes only so many.
inline constexpr uint32_t kMostPyTorchStreams = 4096;
bool PyTorchCanReplay(const History& history);

// The allocator that the job had, simulated; bfc's default if the file does not
// say. It names a growth, and no limit.
Options OwnAllocator(const History& history);
bool KnowsOwnAllocator(const History& history);

// Under policy=pytorch, what `options` leave open is as a snapshot had it: its
// settings, its growth, and the limit that it met.
Options WithOwnSettings(const History& history, Options options);

// Whether `options`, so filled in, place as the snapshot's own allocator did.
bool AreOwnSettings(const History& history, const Options& options);

bool PlaceAlike(const PyTorchConf& a, const PyTorchConf& b);

// The job's own settings, or stock if they are unknown, and then the others
// that are worth a try.
std::vector<PyTorchConf> SettingsToTry(const History& history);

// Between settings and the options of policy=pytorch, simulated.
Options OptionsOf(const PyTorchConf& conf);
PyTorchConf ConfOf(const Options& options);

// "policy=compact, growth=paged" or "policy=pytorch, max_split_size_mb:512".
// `options` must name a growth.
std::string DescribeOptions(const Options& options);

}  // namespace bfc

#endif  // BFC_DUMP_REPLAY_SETTINGS_H_
