// bfc as PyTorch's CUDAAllocator.
#ifndef BFC_GLUE_TORCH_CUDA_CUDA_ALLOCATOR_H_
#define BFC_GLUE_TORCH_CUDA_CUDA_ALLOCATOR_H_

#include <bfc/torch_cuda.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/GPUTrace.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "block.h"
#include "device.h"
#include "history.h"
#include "ledger.h"
#include "pools.h"
#include "statistics.h"

namespace c10::cuda::CUDACachingAllocator {
struct StreamSegmentSize;  // Not in every release.
}

namespace bfc::glue {

// `Base` is CUDAAllocator, whose virtuals differ between releases. Each known
// signature is here without `override`: in a template, one that overrides
// nothing is never compiled, and a new pure virtual is a compile error.
//
// Memory that cannot be bfc's stays with the allocator that was there before:
// that of other processes, of a MemPool that brings its own source, and all of
// it while caching is switched off.
// NOLINTBEGIN(modernize-use-override)
template <typename Base>
class CudaAllocator final : public Base {
 public:
  using Index = c10::DeviceIndex;

  // The only one, which is never destroyed.
  static inline CudaAllocator* instance = nullptr;

  explicit CudaAllocator(Base& stock)
      : stock_(stock), stock_is_native_(stock.name() == "native") {
    for (size_t index = 0; index < devices_.size(); ++index) {
      devices_[index] =
          std::make_unique<Device>(static_cast<Index>(index), history_);
    }
  }

  void FollowDevice(Index index) {
    devices_.at(index)->WithLimit(std::mem_fn(&Limit::FollowDevice));
  }

  std::string name() { return "bfc"; }
  bool initialized() { return device_count_ > 0; }

  void init(int device_count) {
    stock_.init(device_count);
    const int before = device_count_.exchange(device_count);
    // PYTORCH_ALLOC_CONF may hold a fraction.
    for (int index = before; stock_is_native_ && index < device_count;
         ++index) {
      const auto device = static_cast<Index>(index);
      setMemoryFraction(stock_.getMemoryFraction(device), device);
    }
  }

  // Memory.

  c10::DataPtr allocate(size_t bytes) {
    const Index index = c10::cuda::current_device();
    void* pointer = nullptr;
    if (bytes != 0) {
      pointer = Allocate(index, bytes, c10::cuda::getCurrentCUDAStream(index));
      if (pointer == nullptr) return stock_.allocate(bytes);
    }
    return Own(pointer, index);
  }

  c10::DataPtr allocateWithAddress(size_t bytes, void* pointer) {
    if (bytes == 0) return allocate(0);
    const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
    Device& device = At(stream.device_index());
    const bfc_pool pool = device.PoolFor(stream);
    if (pool == Pools::kForeign)
      return stock_.allocateWithAddress(bytes, pointer);
    device.AllocateAt(
        pointer, {bytes, stream, pool, history_.Gather(RecordContext::STATE)});
    return Own(pointer, stream.device_index());
  }

  void* raw_alloc(size_t bytes) {
    return raw_alloc_with_stream(bytes, c10::cuda::getCurrentCUDAStream());
  }

  void* raw_alloc_with_stream(size_t bytes, cudaStream_t stream) {
    if (bytes == 0) return nullptr;
    void* const pointer = Allocate(c10::cuda::current_device(), bytes, stream);
    return pointer != nullptr ? pointer
                              : stock_.raw_alloc_with_stream(bytes, stream);
  }

  void raw_delete(void* pointer) {
    if (pointer == nullptr) return;
    const Stack stack = history_.Gather(RecordContext::ALL);
    const auto* const sanitizer = c10::impl::GPUTrace::get_trace();
    if (sanitizer != nullptr && Holding(pointer) != nullptr) {
      (*sanitizer)
          ->trace_gpu_memory_deallocation(c10::kCUDA, AddressOf(pointer));
    }
    for (const auto& device : Devices()) {
      if (device->is_open() && device->Free(pointer, stack)) return;
    }
    stock_.raw_delete(pointer);  // It throws if that is not its own either.
  }

  c10::DeleterFnPtr raw_deleter() const { return &Delete; }

  void copy_data(void* to, const void* from, size_t bytes) const {
    C10_CUDA_CHECK(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice));
  }

  void recordStream(const c10::DataPtr& data, c10::cuda::CUDAStream stream) {
    if (data.get() == nullptr) return;
    if (data.get_deleter() != &Delete) return stock_.recordStream(data, stream);
    At(data.device().index()).RecordStream(data.get(), stream);
  }

  void emptyCache(PoolId pool) {
    for (const auto& device : Devices()) device->EmptyCache();
    if (has_foreign_pools_) stock_.emptyCache(pool);
  }

  void enable(bool value) { stock_.enable(value); }
  bool isEnabled() const { return stock_.isEnabled(); }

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
    At(index).WithLimit([&](Limit& limit) { limit.SetFraction(fraction); });
  }

  // Statistics and history.

  DeviceStats getDeviceStats(Index index) {
    DeviceStats stats = At(index).WithLedger([](Ledger& ledger) {
      ledger.CountInactiveSplits();
      return ledger.stats();
    });
    if (has_foreign_pools_) AddTo(stats, stock_.getDeviceStats(index));
    return stats;
  }

  void resetAccumulatedStats(Index index) {
    At(index).WithLedger([](Ledger& ledger) { ResetTotals(ledger.stats()); });
    if (has_foreign_pools_) stock_.resetAccumulatedStats(index);
  }

  void resetPeakStats(Index index) {
    At(index).WithLedger([](Ledger& ledger) { ResetPeaks(ledger.stats()); });
    if (has_foreign_pools_) stock_.resetPeakStats(index);
  }

  SnapshotInfo snapshot(PoolId pool) { return snapshot(pool, true); }

  SnapshotInfo snapshot(PoolId pool, bool include_traces) {
    SnapshotInfo info = {};
    const Stack stack = history_.Gather(RecordContext::ALL);
    for (const auto& device : Devices()) {
      std::ranges::move(device->WithLedger(std::mem_fn(&Ledger::Describe)),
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
      device->WithLedger([&](Ledger& ledger) { ledger.TraceSnapshot(stack); });
    }
    if (has_foreign_pools_) Merge(stock_.snapshot(pool), info);
    info.config_metadata.max_split_size = SIZE_MAX;
    info.config_metadata.expandable_segments =
        std::ranges::any_of(info.segments, &SegmentInfo::is_expandable);
    info.config_metadata.last_allocator_settings = "backend:bfc";
    info.config_metadata.roundup_power2_divisions.resize(16);
    return info;
  }

  void recordHistory(bool enabled, CreateContextFn gather, size_t max_entries,
                     RecordContext when, bool clear) {
    history_.Configure(enabled, gather, max_entries, when, clear, {});
    if (!stock_is_native_) return;
    stock_.recordHistory(enabled, gather, max_entries, when, clear);
  }

  void recordHistory(bool enabled, CreateContextFn gather, size_t max_entries,
                     RecordContext when, bool clear,
                     const std::vector<std::string>& skipped) {
    history_.Configure(enabled, gather, max_entries, when, clear, skipped);
    if (!stock_is_native_) return;
    stock_.recordHistory(enabled, gather, max_entries, when, clear, skipped);
  }

  bool isHistoryEnabled() { return history_.enabled(); }

  void recordAnnotation(
      const std::vector<std::pair<std::string, std::string>>& notes) {
    if (history_.enabled())
      history_.Annotate(c10::cuda::current_device(), notes);
  }

  void pushCompileContext(std::string& name) {
    if (history_.enabled()) History::compile_contexts.push_back(name);
  }

  void popCompileContext() {
    if (History::compile_contexts.empty()) return;
    History::compile_contexts.pop_back();
  }

  void setUserMetadata(const std::string& text) {
    History::user_metadata = text;
  }
  std::string getUserMetadata() { return History::user_metadata; }

  Stack getContextForPointer(const void* pointer) {
    Device* const device = Holding(pointer);
    if (device == nullptr) return stock_.getContextForPointer(pointer);
    return device->WithLedger(
        [&](Ledger& ledger) { return ledger.Find(pointer)->stack; });
  }

  void attachOutOfMemoryObserver(OutOfMemoryObserver observer) {
    for (const auto& device : devices_) device->AddObserver(observer);
    if (stock_is_native_) stock_.attachOutOfMemoryObserver(observer);
  }

  // bfc never refuses a request ahead of trying it.
  void attachOomRejectionObserver(
      std::function<void(int64_t, size_t, size_t, size_t)> /*observer*/) {}

  void attachAllocatorTraceTracker(AllocatorTraceTracker tracker) {
    history_.AddTracker(tracker);
    if (stock_is_native_) stock_.attachAllocatorTraceTracker(tracker);
  }

  std::vector<StreamSegmentSize> getExpandableSegmentSizes(Index index) {
    std::vector<StreamSegmentSize> sizes;
    for (const SegmentInfo& segment :
         At(index).WithLedger(std::mem_fn(&Ledger::Describe))) {
      if (!segment.is_expandable) continue;
      sizes.emplace_back(static_cast<cudaStream_t>(segment.stream), false,
                         segment.total_size);
    }
    return sizes;
  }

  // Graphs and pools.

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
    if (IsForeign(index, pool)) stock_.beginAllocateToPool(index, pool, filter);
    device.ReferencePool(pool, false);
    if (!kMarksCaptures) device.BeginCapture();
    device.WithPools(
        [&](Pools& pools) { pools.BeginRoute(pool, std::move(filter)); });
  }

  void endAllocateToPool(Index index, PoolId pool) {
    TORCH_CHECK(IsRouted(index, pool),
                "endAllocatePool: not currently recording to mempool_id");
    if (IsForeign(index, pool)) stock_.endAllocateToPool(index, pool);
    At(index).WithPools([&](Pools& pools) { pools.EndRoute(pool); });
    if (!kMarksCaptures) At(index).EndCapture();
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
    if (IsForeign(index, pool)) stock_.releasePool(index, pool);
    At(index).ReleasePool(pool);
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
             return expected.contains(block.first);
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
      return stock_.setCheckpointPoolState(index, std::move(state));
    }
    CheckpointDelta delta = {.ptrs_freed = At(index).Restore(*checkpoint)};
    for (const auto& [pointer, block] : checkpoint->blocks) {
      delta.dataptrs_allocd.push_back(Own(pointer, index));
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
    Device* const device = Holding(pointer);
    if (device == nullptr) return stock_.getBaseAllocation(pointer, bytes);
    return device->WithLedger([&](Ledger& ledger) {
      TORCH_CHECK(!ledger.segments().paged(),
                  "bfc: a tensor in paged memory cannot be shared with another "
                  "process. Add the option growth=regions, as in "
                  "--conf backing=cuda,growth=regions");
      const auto [start, region] =
          ledger.segments().Holding(AddressOf(pointer));
      if (bytes != nullptr) *bytes = region.bytes;
      return reinterpret_cast<void*>(start);
    });
  }

  // CUDA's bare handle, which a receiver with PyTorch's own allocator opens
  // too.
  ShareableHandle shareIpcHandle(void* pointer) {
    if (Holding(pointer) == nullptr) return stock_.shareIpcHandle(pointer);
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

  // torch.compile compares deleters, and wants the data as the context.
  static void Delete(void* pointer) { instance->raw_delete(pointer); }
  static c10::DataPtr Own(void* pointer, Index index) {
    return {pointer, pointer, &Delete, c10::Device(c10::kCUDA, index)};
  }

  std::span<const std::unique_ptr<Device>> Devices() const {
    return std::span(devices_).first(device_count_);
  }

  Device& At(Index index) {
    TORCH_CHECK(0 <= index && index < device_count_, "Invalid device argument ",
                static_cast<int>(index), ": did you call init?");
    return *devices_[index];
  }

  Device* Holding(const void* pointer) {
    for (const auto& device : Devices()) {
      const auto holds = [&](Ledger& ledger) { return ledger.Find(pointer); };
      if (device->WithLedger(holds) != nullptr) return device.get();
    }
    return nullptr;
  }

  // Null if the memory is not for bfc to give.
  void* Allocate(Index index, size_t bytes, cudaStream_t stream) {
    Device& device = At(index);
    const bfc_pool pool = device.PoolFor(stream);
    if (pool == Pools::kForeign || !stock_.isEnabled()) return nullptr;
    void* const pointer = device.Allocate(bytes, stream, pool);
    if (const auto* sanitizer = c10::impl::GPUTrace::get_trace()) {
      (*sanitizer)->trace_gpu_memory_allocation(c10::kCUDA, AddressOf(pointer));
    }
    return pointer;
  }

  template <typename Source>
  void CreatePool(Index index, PoolId pool, Source source) {
    const bool foreign = source != nullptr || IsForeign(index, pool);
    if (foreign) {
      stock_.createOrIncrefPool(index, pool, std::move(source));
      has_foreign_pools_ = true;
    }
    At(index).ReferencePool(pool, foreign);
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

  static void Merge(const SnapshotInfo& from, SnapshotInfo& to) {
    std::ranges::copy(from.segments, std::back_inserter(to.segments));
    for (size_t index = 0; index < to.device_traces.size(); ++index) {
      std::vector<TraceEntry>& entries = to.device_traces[index];
      const auto own = std::ssize(entries);
      for (const TraceEntry& entry : from.device_traces.at(index)) {
        if (entry.action_ != TraceEntry::SNAPSHOT) entries.push_back(entry);
      }
      std::ranges::inplace_merge(
          entries, entries.begin() + own, {},
          [](const TraceEntry& entry) { return entry.time_.t_; });
    }
  }

  Base& stock_;
  const bool stock_is_native_;  // The others refuse history and observers.
  std::atomic<bool> has_foreign_pools_ = false;
  History history_;
  std::array<std::unique_ptr<Device>, 128> devices_;  // An index is an int8_t.
  std::atomic<int> device_count_ = 0;
};
// NOLINTEND(modernize-use-override)

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_CUDA_ALLOCATOR_H_
