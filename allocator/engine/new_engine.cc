// From options as given to a running engine: the backing, the defaults that
// depend on it, and the combinations that are refused.
#include "allocator/engine/new_engine.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_backing.h"
#include "allocator/backing/host/host_backing.h"
#include "allocator/backing/simulated_backing.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/options.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/base/units.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/hooks.h"
#include "allocator/engine/pytorch_engine.h"
#include "allocator/engine/shard_set.h"
#include "allocator/engine/sharded_engine.h"
#include "allocator/platform/host_limits.h"
#include "allocator/policy/pytorch_rules.h"
#include "allocator/policy/rules.h"

namespace bfc::internal {
namespace {

absl::StatusOr<std::unique_ptr<Backing>> NewBacking(const Options& options) {
  switch (options.backing) {
    case BackingKind::kSimulated:
      return std::make_unique<SimulatedBacking>();
    case BackingKind::kCuda:
      return NewCudaBacking(options.cuda_device);
    case BackingKind::kHost:
      break;
  }
  return NewHostBacking(/*within_available=*/!options.limit);
}

absl::Status ResolveLimit(const Backing& backing, Options& options) {
  if (!options.limit && backing.capacity() == 0) {
    return absl::InvalidArgumentError("the backing has no memory to give");
  }
  options.limit = std::min(options.limit ? *options.limit : backing.capacity(),
                           Raw(kMaxBytes));
  if (options.limit == 0) {
    return absl::InvalidArgumentError(
        "option limit: it must be above 0; leave it out for no limit");
  }
  return absl::OkStatus();
}

// PyTorch's allocator has its own growth and pages, and one lock.
absl::Status ResolveForPyTorch(Options& options) {
  options.growth = options.growth.value_or(Growth::kRegions);
  options.shards = options.shards.value_or(1);
  options.page_size = Raw(PyTorchRules::kSegmentUnit);
  for (const auto& [given, what] :
       {std::pair(
            options.growth == Growth::kFixed,
            "growth=fixed; use regions, or paged for expandable segments"),
        std::pair(options.shards > 1, "more shards than 1"),
        std::pair(options.keep_free.has_value(), "keep_free"),
        std::pair(options.timestamps, "timestamps")}) {
    if (!given) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("policy=pytorch cannot have ", what));
  }
  if (!options.pytorch) options.pytorch.emplace();
  const PyTorchSettings& settings = *options.pytorch;
  if (options.growth == Growth::kPaged &&
      settings.large_segment_size_mb % 2 != 0) {
    return absl::InvalidArgumentError(
        "large_segment_size_mb must be even for expandable segments");
  }
  return CheckPyTorchSettings(settings);
}

absl::Status ResolveGrowth(const Pager* pager, Options& options) {
  const bool tensorflow = options.policy == Policy::kTensorFlow;
  if (!options.growth) {
    options.growth =
        tensorflow || pager == nullptr ? Growth::kRegions : Growth::kPaged;
  }
  if (options.growth != Growth::kPaged) {
    options.page_size.reset();
    return absl::OkStatus();
  }
  if (tensorflow || pager == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(tensorflow ? "policy=tensorflow" : "this backing",
                     " cannot have growth=paged; use fixed or regions"));
  }

  const uint64_t smallest =
      std::max<uint64_t>(pager->granularity(), Raw(kGranule));
  constexpr uint64_t kLargest = uint64_t{1} << 30;
  if (!options.page_size) {
    options.page_size = std::max<uint64_t>(
        smallest, *options.limit < (64 << 20) ? 4 << 10 : 2 << 20);
  }
  const uint64_t page_size = *options.page_size;
  if (!std::has_single_bit(page_size) || page_size < smallest ||
      page_size > kLargest) {
    return absl::InvalidArgumentError(
        absl::StrCat("option page_size: ", page_size,
                     " is not valid; use a power of two from ",
                     FormatSize(smallest), " to ", FormatSize(kLargest)));
  }
  return absl::OkStatus();
}

absl::Status ResolveShards(Options& options) {
  const bool tensorflow = options.policy == Policy::kTensorFlow;
  const bool single = NeedsOneArena(options);
  if (!options.shards) {
    static const int cores =
        static_cast<int>(std::thread::hardware_concurrency());
    options.shards = single ? 1 : std::clamp(4 * cores, 4, kMaxShards);
  }
  if (*options.shards < 1 || *options.shards > kMaxShards) {
    return absl::InvalidArgumentError(absl::StrCat(
        "option shards: ", *options.shards,
        " is not valid; use auto or a number from 1 to ", kMaxShards));
  }
  if (single && *options.shards > 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        tensorflow ? "policy=tensorflow" : "growth=fixed",
        " cannot have shards=", *options.shards, "; use auto or 1"));
  }
  return absl::OkStatus();
}

std::unique_ptr<Engine> EngineFor(const Options& given, const Options& options,
                                  Hooks hooks) {
  if (options.policy == Policy::kPyTorch) {
    return std::make_unique<PyTorchEngine>(options, std::move(hooks));
  }
  PolicyRules rules = options.policy == Policy::kTensorFlow
                          ? TensorFlowRules(options)
                          : CompactRules(options);
  // Whoever names a page size gets pages of just that size.
  if (options.growth == Growth::kPaged && !given.page_size) {
    rules.growth.largest_block = Bytes{hooks.backing->pager()->largest_block()};
  }
  // Ranges double as they fill, and leave the program its addresses meanwhile.
  if (const std::optional<uint64_t> addresses = AddressSpaceLimit();
      addresses && options.backing != BackingKind::kSimulated) {
    rules.growth.first_range = Bytes{*addresses / 256};
  }
  return std::make_unique<ShardedEngine>(options, rules, std::move(hooks));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> NewEngine(const Options& options,
                                                  Hooks hooks) {
  if (hooks.backing == nullptr) {
    absl::StatusOr<std::unique_ptr<Backing>> backing = NewBacking(options);
    if (!backing.ok()) return backing.status();
    hooks.backing = *std::move(backing);
  }
  Options resolved = options;
  absl::Status status = ResolveLimit(*hooks.backing, resolved);
  if (options.policy == Policy::kPyTorch) {
    status.Update(ResolveForPyTorch(resolved));
  }
  status.Update(ResolveGrowth(hooks.backing->pager(), resolved));
  status.Update(ResolveShards(resolved));
  if (options.check &&
      (!hooks.backing->host_accessible() ||
       hooks.backing->stream_events() != nullptr || options.timestamps)) {
    status.Update(absl::InvalidArgumentError(
        "option check: it needs host memory, with no streams or timestamps"));
  }
  if (!status.ok()) return status;
  return EngineFor(options, resolved, std::move(hooks));
}

}  // namespace bfc::internal
