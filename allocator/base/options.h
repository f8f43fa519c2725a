// How an allocator is configured. docs/api.md describes every key.
#ifndef BFC_ALLOCATOR_BASE_OPTIONS_H_
#define BFC_ALLOCATOR_BASE_OPTIONS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "allocator/base/pytorch_settings.h"  // IWYU pragma: export

namespace bfc {

enum class BackingKind : uint8_t { kHost, kSimulated, kCuda };
enum class Policy : uint8_t { kCompact, kTensorFlow, kPyTorch };
enum class Growth : uint8_t { kFixed, kRegions, kPaged };

struct Options {
  // A cap on the bytes held. Default: the backing's capacity.
  std::optional<uint64_t> limit;
  BackingKind backing = BackingKind::kHost;
  int cuda_device = 0;
  bool cuda_device_named = false;  // As in "cuda:0".
  Policy policy = Policy::kCompact;
  // Default: paged, unless the policy or the backing rules that out.
  std::optional<Growth> growth;
  // If unset, 2 MiB, which a GPU takes in blocks of several. Host and simulated
  // limits below 64 MiB get 4 KiB instead.
  std::optional<uint64_t> page_size;
  // The most sub-pools that contending threads spread over. Empty: auto.
  std::optional<int> shards;
  std::string name = "bfc";
  // Free memory beyond this goes back to the backing. Default: keep it all, but
  // for host pages that stay idle.
  std::optional<uint64_t> keep_free;
  // How long a request that does not fit waits for other threads to free.
  std::chrono::milliseconds wait{0};
  // Stamps every free with freed_at_count; see Allocator::AdvanceSafeFrontier.
  bool timestamps = false;
  // Where to write the state at each failure; the extension picks the format.
  std::string dump_on_failure;
  // Where to write a trace. {pid} and {rank} are filled in.
  std::string record;
  // Guards each buffer of host memory, and delays its reuse.
  bool check = false;
  // For policy=pytorch. Default: PyTorch's own defaults.
  std::optional<PyTorchSettings> pytorch;
};

// Applies "limit=8GiB,growth=paged" on top of `base`. A later key wins.
absl::StatusOr<Options> ParseOptions(std::string_view text, Options base = {});

// The values as they are written in an option string.
std::string_view PolicyName(Policy policy);
std::string_view GrowthName(Growth growth);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_OPTIONS_H_
