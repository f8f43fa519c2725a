// bfc as PyTorch's CUDAAllocator.
#ifndef BFC_GLUE_TORCH_CUDA_CUDA_ALLOCATOR_H_
#define BFC_GLUE_TORCH_CUDA_CUDA_ALLOCATOR_H_

#include <bfc/torch_cuda.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "block.h"
#include "device.h"
#include "history.h"
#include "pools.h"
#include "reporter.h"
#include "router.h"
#include "statistics.h"

namespace c10::cuda::CUDACachingAllocator {
struct StreamSegmentSize;  // Not in every release.
}

namespace bfc::glue {

// `Base` is CUDAAllocator, whose virtuals differ between releases. Each known
// signature is here without `override`: in a template, one that overrides
// nothing is never compiled, and a new pure virtual is a compile error.
// NOLINTBEGIN(modernize-use-override)
template <typename Base>
class CudaAllocator final : public Base, public Router {
 public:
  CudaAllocator(Base& stock, bool says_expandable)
      : Router(stock, says_expandable), stock_(stock) {}

  std::string name() { return "bfc"; }
  bool initialized() { return device_count_ > 0; }

  void init(int device_count) {
    stock_.init(device_count);
    const int before = device_count_.exchange(device_count);
    if (!stock_is_native_) return;
    // PYTORCH_ALLOC_CONF may hold a fraction.
    for (int index = before; index < device_count; ++index) {
      const auto device = static_cast<Index>(index);
      SetFraction(stock_.getMemoryFraction(device), device);
    }
    if (before > 0) return;
    stock_.attachAllocatorTraceTracker([this](const TraceEntry& entry) {
      if (entry.action_ == TraceEntry::SNAPSHOT) return;
      At(entry.device_).HearOfStock(entry);
      if (history_.heard()) history_.Add(entry);
    });
  }

  // Memory.

  c10::DataPtr allocate(size_t bytes) {
    const Index index = CurrentDevice();
    if (bytes == 0) return Own(nullptr, index);
    const c10::cuda::CUDAStream current =
        c10::cuda::getCurrentCUDAStream(index);
    // The default stream's handle is known without a call.
    cudaStream_t stream = current.id() == 0 ? nullptr : current.stream();
    if (void* const pointer = Allocate(index, bytes, stream)) [[likely]] {
      return Own(pointer, index);
    }
    return Adopt(
        WithStock(At(index), bytes, [&] { return stock_.allocate(bytes); }));
  }

  c10::DataPtr allocateWithAddress(size_t bytes, void* pointer) {
    if (bytes == 0) return allocate(0);
    const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
    Device& device = At(stream.device_index());
    const bfc_pool pool = device.PoolFor(stream);
    if (pool == Pools::kForeign)
      return Adopt(stock_.allocateWithAddress(bytes, pointer));
    device.AllocateAt({pointer, bytes, stream.stream(), pool},
                      history_.Gather(RecordContext::STATE));
    return Own(pointer, stream.device_index());
  }

  void* raw_alloc(size_t bytes) {
    return raw_alloc_with_stream(bytes, c10::cuda::getCurrentCUDAStream());
  }

  void* raw_alloc_with_stream(size_t bytes, cudaStream_t stream) {
    if (bytes == 0) return nullptr;
    const Index index = CurrentDevice();
    if (void* const pointer = Allocate(index, bytes, stream)) return pointer;
    return WithStock(At(index), bytes, [&] {
      return stock_.raw_alloc_with_stream(bytes, stream);
    });
  }

  void raw_delete(void* pointer) {
    // That throws if the memory is not its own either.
    if (!Free(pointer)) stock_.raw_delete(pointer);
  }

  c10::DeleterFnPtr raw_deleter() const { return &Delete; }

  void copy_data(void* to, const void* from, size_t bytes) const {
    C10_CUDA_CHECK(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice));
  }

  void recordStream(const c10::DataPtr& data, c10::cuda::CUDAStream stream) {
    if (data.get() == nullptr) return;
    if (data.get_deleter() != &Delete) return stock_.recordStream(data, stream);
    Device& device = At(data.device().index());
    if (!uses_stock_ || device.Find(data.get())) {
      return device.RecordStream(data.get(), stream);
    }
    // With no context, nothing is freed at its end.
    stock_.recordStream(
        c10::DataPtr(data.get(), nullptr, stock_deleter_, data.device()),
        stream);
  }

  void emptyCache(PoolId pool) {
    for (const auto& device : Devices()) device->EmptyCache();
    // Even unused, it has the names of dead pools to forget.
    if (uses_stock_ || (stock_is_native_ && !HasRoutes())) {
      stock_.emptyCache(pool);
    }
  }

  void enable(bool value) {
    stock_.enable(value);
    enabled_ = stock_.isEnabled();
  }
  bool isEnabled() const { return enabled_; }

  // cuDNN tries no workspace larger than this.
  void cacheInfo(Index index, size_t* largest) {
    if (*largest == 0) *largest = DeviceMemory::Of(index).free_bytes;
    *largest = std::max(*largest, At(index).LargestFreeBytes());
  }

  double getMemoryFraction(Index index) {
    return At(index).WithLimit(std::mem_fn(&Limit::fraction));
  }

  void setMemoryFraction(double fraction, Index index) {
    TORCH_CHECK(0 <= fraction && fraction <= 1, "invalid fraction: ", fraction,
                ". Please set within [0, 1].");
    SetFraction(fraction, index);
    if (stock_is_native_) stock_.setMemoryFraction(fraction, index);
  }

  // Statistics and history.

  DeviceStats getDeviceStats(Index index) {
    DeviceStats stats = At(index).Stats();
    if (uses_stock_) AddUntraced(stock_.getDeviceStats(index), stats);
    return stats;
  }

  void resetAccumulatedStats(Index index) {
    At(index).statistics().ResetTotals();
    if (uses_stock_) stock_.resetAccumulatedStats(index);
  }

  void resetPeakStats(Index index) {
    At(index).WithReporter(
        [](Reporter& reporter) { reporter.statistics().ResetPeaks(); });
    if (uses_stock_) stock_.resetPeakStats(index);
  }

  SnapshotInfo snapshot(PoolId pool) { return snapshot(pool, true); }

  SnapshotInfo snapshot(PoolId pool, bool include_traces) {
    SnapshotInfo info = {};
    const Stack stack = history_.Gather(RecordContext::ALL);
    if (uses_stock_) info.segments = stock_.snapshot({0, 0}).segments;
    for (const auto& device : Devices()) {
      std::ranges::move(device->WithReporter(std::mem_fn(&Reporter::Describe)),
                        std::back_inserter(info.segments));
    }
    if (pool != PoolId{0, 0}) {
      std::erase_if(info.segments, [&](const SegmentInfo& segment) {
        return segment.owner_private_pool_id != pool;
      });
    }
    if (include_traces) {
      info.device_traces.resize(device_count_);
      history_.CopyTo(info);
    }
    // As in PyTorch, the entry shows in later snapshots.
    for (const auto& device : Devices()) {
      device->WithReporter(
          [&](Reporter& reporter) { reporter.TraceSnapshot(stack); });
    }
    info.config_metadata.max_split_size = SIZE_MAX;
    info.config_metadata.expandable_segments =
        std::ranges::any_of(info.segments, &SegmentInfo::is_expandable);
    info.config_metadata.last_allocator_settings = "backend:bfc";
    info.config_metadata.roundup_power2_divisions.resize(16);
    return info;
  }

  void recordHistory(bool enabled, CreateContextFn gather, size_t max_entries,
                     RecordContext when, bool clear) {
    ConfigureHistory(enabled, gather, max_entries, when, clear, {});
    // It takes its own stacks, but its entries are kept here.
    if (stock_is_native_) stock_.recordHistory(enabled, gather, 1, when, clear);
  }

  void recordHistory(bool enabled, CreateContextFn gather, size_t max_entries,
                     RecordContext when, bool clear,
                     const std::vector<std::string>& skipped) {
    ConfigureHistory(enabled, gather, max_entries, when, clear, skipped);
    if (!stock_is_native_) return;
    stock_.recordHistory(enabled, gather, 1, when, clear, {});
  }

  bool isHistoryEnabled() { return history_.enabled(); }

  void recordAnnotation(
      const std::vector<std::pair<std::string, std::string>>& notes) {
    if (history_.enabled())
      history_.Annotate(c10::cuda::current_device(), notes);
  }

  void pushCompileContext(std::string& name) {
    if (!history_.enabled()) return;
    History::compile_contexts.push_back(name);
    stock_.pushCompileContext(name);
  }

  void popCompileContext() {
    if (History::compile_contexts.empty()) return;
    History::compile_contexts.pop_back();
    stock_.popCompileContext();
  }

  bool supportsUserMetadata() { return true; }
  void setUserMetadata(const std::string& text) {
    History::user_metadata = text;
    if (stock_is_native_ && initialized()) stock_.setUserMetadata(text);
  }
  std::string getUserMetadata() { return History::user_metadata; }

  void annotateMemory(const void* pointer, const std::string& text) {
    const std::optional<Found> found = Find(pointer);
    if (!found) return stock_.annotateMemory(pointer, text);
    const Stack stack = history_.Gather(RecordContext::ALLOC);
    std::string outer = std::exchange(History::user_metadata, text);
    found->device->WithReporter([&]<typename Entry = TraceEntry>(Reporter& to) {
      to.Trace(Entry::ANNOTATE, found->block, stack);
    });
    History::user_metadata = std::move(outer);
  }

  Stack getContextForPointer(const void* pointer) {
    const std::optional<Found> found = Find(pointer);
    if (!found) return stock_.getContextForPointer(pointer);
    return found->device->WithReporter(
        [&](Reporter& reporter) { return reporter.StackOf(found->block); });
  }

  void attachOutOfMemoryObserver(OutOfMemoryObserver observer) {
    for (const auto& device : devices_) device->AddObserver(observer);
    if (stock_is_native_) stock_.attachOutOfMemoryObserver(observer);
  }

  // bfc never refuses a request ahead of trying it.
  void attachOomRejectionObserver(
      std::function<void(int64_t, size_t, size_t, size_t)> /*observer*/) {}

  void attachAllocatorTraceTracker(AllocatorTraceTracker tracker) {
    history_.AddTracker(std::move(tracker));
  }

  std::vector<StreamSegmentSize> getExpandableSegmentSizes(Index index) {
    std::vector<StreamSegmentSize> sizes;
    for (const SegmentInfo& segment :
         At(index).WithReporter(std::mem_fn(&Reporter::Describe))) {
      if (!segment.is_expandable) continue;
      sizes.emplace_back(static_cast<cudaStream_t>(segment.stream), false,
                         segment.total_size);
    }
    return sizes;
  }

  // Graphs and pools. PyTorch's own allocator hears of them all, as it must
  // keep still during any capture.

  void createOrIncrefPool(Index index, PoolId pool, CUDAAllocator* source) {
    CreatePool(index, pool, source);
  }

  void createOrIncrefPool(Index index, PoolId pool,
                          std::shared_ptr<CUDAAllocator> source) {
    CreatePool(index, pool, std::move(source));
  }

  void beginAllocateToPool(Index index, PoolId pool,
                           std::function<bool(cudaStream_t)> filter) {
    Device& device = At(index);
    TORCH_CHECK(!IsRouted(index, pool),
                "beginAllocateToPool: already recording to mempool_id");
    // A graph's route takes nothing until its capture has begun.
    const bool is_graph = !filter(c10::cuda::getCurrentCUDAStream(index));
    device.ReferencePool(pool, IsForeign(index, pool) || WantsStock(device));
    if (stock_is_native_) stock_.beginAllocateToPool(index, pool, filter);
    if (!kMarksCaptures) device.BeginCapture();
    device.WithPools([&](Pools& pools) {
      pools.At(pool).has_graph |= is_graph;
      pools.BeginRoute(pool, std::move(filter));
    });
  }

  void endAllocateToPool(Index index, PoolId pool) {
    TORCH_CHECK(IsRouted(index, pool),
                "endAllocatePool: not currently recording to mempool_id");
    if (stock_is_native_) stock_.endAllocateToPool(index, pool);
    Device& device = At(index);
    const bool has_graph = device.WithPools([&](Pools& pools) {
      pools.EndRoute(pool);
      return pools.At(pool).has_graph;
    });
    if (!kMarksCaptures) device.EndCapture();
    if (has_graph) device.NoteGraph();
  }

  void markCaptureBegin(Index index) {
    stock_.markCaptureBegin(index);
    At(index).BeginCapture();
  }

  void markCaptureEnd(Index index) {
    stock_.markCaptureEnd(index);
    At(index).EndCapture();
  }

  void releasePool(Index index, PoolId pool) {
    At(index).ReleasePool(pool);
    if (stock_is_native_) stock_.releasePool(index, pool);
  }

  int getPoolUseCount(Index index, PoolId pool) {
    return At(index).WithPools(
        [&](Pools& pools) { return pools.At(pool).references; });
  }

  void setUseOnOOM(Index index, PoolId pool) { setUseOnOOM(index, pool, true); }

  void setUseOnOOM(Index index, PoolId pool, bool lends) {
    At(index).WithPools([&](Pools& pools) {
      Pools::Pool* const found = pools.Find(pool);
      if (found == nullptr || found->handle == Pools::kForeign) return;
      found->lends_at_failure = lends;
    });
  }

  // In bfc's own pools, where blocks go is for bfc to say.
  void setNoSplit(Index index, PoolId pool) {
    if (IsForeign(index, pool)) stock_.setNoSplit(index, pool);
  }

  bool checkPoolLiveAllocations(Index index, PoolId pool,
                                const std::unordered_set<void*>& expected) {
    if (IsForeign(index, pool)) {
      return stock_.checkPoolLiveAllocations(index, pool, expected);
    }
    const std::shared_ptr<Checkpoint> live = At(index).Save(pool);
    return live->blocks.size() == expected.size() &&
           std::ranges::all_of(live->blocks, [&](const auto& block) {
             return expected.contains(block.address);
           });
  }

  std::shared_ptr<AllocatorState> getCheckpointState(Index index, PoolId pool) {
    if (IsForeign(index, pool)) return stock_.getCheckpointState(index, pool);
    return At(index).Save(pool);
  }

  CheckpointDelta setCheckpointPoolState(
      Index index, std::shared_ptr<AllocatorState> state) {
    const auto* const checkpoint = dynamic_cast<Checkpoint*>(state.get());
    if (checkpoint == nullptr) {
      CheckpointDelta delta =
          stock_.setCheckpointPoolState(index, std::move(state));
      for (c10::DataPtr& data : delta.dataptrs_allocd) {
        data = Adopt(std::move(data));
      }
      return delta;
    }
    CheckpointDelta delta = {.ptrs_freed = At(index).Restore(*checkpoint)};
    for (const Block& block : checkpoint->blocks) {
      delta.dataptrs_allocd.push_back(Own(block.address, index));
    }
    return delta;
  }

  // Other devices and processes.

  void enablePeerAccess(Index index, Index owner) {
    const c10::DeviceGuard guard({c10::kCUDA, index});
    const cudaError_t result = cudaDeviceEnablePeerAccess(owner, 0);
    if (result == cudaErrorPeerAccessAlreadyEnabled) {
      cudaGetLastError();
    } else {
      C10_CUDA_CHECK(result);
    }
    Check(bfc_torch_enable_peer_access(index, owner) == BFC_OK);
  }

  // Without peer access, only a copy that names both devices reaches pages.
  cudaError_t memcpyAsync(void* to, int to_device, const void* from,
                          int from_device, size_t bytes, cudaStream_t stream,
                          bool has_peer_access) {
    return has_peer_access || to_device == from_device
               ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice,
                                 stream)
               : cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes,
                                     stream);
  }

  void* getBaseAllocation(void* pointer, size_t* bytes) {
    const std::optional<Found> found = Find(pointer);
    if (!found) return stock_.getBaseAllocation(pointer, bytes);
    TORCH_CHECK(!found->device->IsPaged(),
                "bfc: this memory is paged, as that of expandable segments is, "
                "so it cannot be exported where it lies. Share a clone, or ",
                kUseRegions);
    const Block region = found->device->SegmentAround(pointer);
    if (bytes != nullptr) *bytes = region.requested_bytes;
    return region.address;
  }

  // CUDA's bare handle, which a receiver with PyTorch's own allocator opens
  // too.
  ShareableHandle shareIpcHandle(void* pointer) {
    if (!Find(pointer)) return stock_.shareIpcHandle(pointer);
    void* const start = getBaseAllocation(pointer, nullptr);
    cudaIpcMemHandle_t handle;
    C10_CUDA_CHECK(cudaIpcGetMemHandle(&handle, start));
    return {static_cast<char*>(pointer) - static_cast<char*>(start),
            std::string(handle.reserved, sizeof(handle))};
  }

  std::shared_ptr<void> getIpcDevPtr(std::string handle) {
    return stock_.getIpcDevPtr(std::move(handle));
  }

 private:
  // Before these marks, any routing to a pool has to count as a capture.
  static constexpr bool kMarksCaptures =
      requires(Base& base) { base.markCaptureBegin(Index{}); };

  void SetFraction(double fraction, Index index) {
    At(index).WithLimit([&](Limit& limit) { limit.SetFraction(fraction); });
  }

  void ConfigureHistory(bool enabled, CreateContextFn gather,
                        size_t max_entries, RecordContext when, bool clear,
                        const std::vector<std::string>& skipped) {
    for (const auto& device : Devices()) {
      device->WithReporter([&](Reporter& reporter) {
        if (!enabled) reporter.ForgetSegmentStacks();
      });
    }
    history_.Configure(enabled, gather, max_entries, when, clear, skipped);
  }

  template <typename Source>
  void CreatePool(Index index, PoolId pool, Source source) {
    Device& device = At(index);
    device.ReferencePool(pool, source != nullptr || IsForeign(index, pool) ||
                                   WantsStock(device));
    if (stock_is_native_) {
      stock_.createOrIncrefPool(index, pool, std::move(source));
    }
  }

  bool IsForeign(Index index, PoolId pool) {
    return At(index).WithPools([&](Pools& pools) {
      const Pools::Pool* const found = pools.Find(pool);
      return found != nullptr && found->handle == Pools::kForeign;
    });
  }

  bool IsRouted(Index index, PoolId pool) {
    return At(index).WithPools(
        [&](Pools& pools) { return pools.IsRouted(pool); });
  }

  Base& stock_;  // Of a type that lets a call be missing from a release.
};
// NOLINTEND(modernize-use-override)

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_CUDA_ALLOCATOR_H_
