// Carries PyTorch's requests for one device to its bfc allocator.
#ifndef BFC_GLUE_TORCH_CUDA_DEVICE_H_
#define BFC_GLUE_TORCH_CUDA_DEVICE_H_

#include <bfc/torch_cuda.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "block.h"
#include "history.h"
#include "limit.h"
#include "pools.h"
#include "relay.h"
#include "reporter.h"
#include "segments.h"
#include "statistics.h"

namespace bfc::glue {

struct Checkpoint : AllocatorState {
  PoolId pool;
  std::vector<Block> blocks;
};

// Thread-safe. It touches the device, and gets its allocator, only when memory
// is first asked for. Stacks, observers and the making of the allocator take
// Python's lock, so they run without this one.
class Device {
 public:
  Device(c10::DeviceIndex index, History& history)
      : index_(index),
        history_(history),
        reporter_(index, tensors_, history, pools_),
        relay_(index) {}

  // The usual calls, for when nobody listens. If one fails, it did nothing.
  void* TryAllocate(size_t bytes, cudaStream_t stream) {
    if (!is_open() || pools_.has_routes()) return nullptr;
    return bfc_python_tensors_try_allocate(tensors_, bytes, stream);
  }
  bool TryFree(void* pointer) {
    return is_open() && !limit_.is_above_cap() &&
           bfc_python_tensors_try_free(tensors_, pointer);
  }

  bool is_open() const { return allocator_ != nullptr; }
  bool IsPaged() { return Open() != nullptr && paged_; }

  bfc_pool PoolFor(cudaStream_t stream) {
    if (!pools_.has_routes()) return kCommonPool;
    return WithPools([&](Pools& pools) { return pools.Choose(stream); });
  }

  // `free_elsewhere` is asked to give the driver memory before a failure.
  void* Allocate(Block block, const std::function<void()>& free_elsewhere) {
    const Stack stack = history_.Gather(RecordContext::STATE);
    Open();
    // Unlocked, as under wait= it waits for other threads to free.
    if (!Place(block)) RetryOrThrow(block, stack, free_elsewhere);
    const std::lock_guard lock(mutex_);
    reporter_.Allocated(block, stack);
    return block.address;
  }

  void AllocateAt(Block block, const Stack& stack) {
    Open();
    Check(Place(block));
    const std::lock_guard lock(mutex_);
    reporter_.Allocated(block, stack);
  }

  std::optional<Block> Find(const void* pointer) const {
    Block block;
    if (is_open() && bfc_python_tensors_find(tensors_, pointer, block)) {
      return block;
    }
    return std::nullopt;
  }

  void Free(const Block& block, const Stack& stack) {
    const std::lock_guard lock(mutex_);
    reporter_.Freeing(block, stack);
    relay_.Free(block.address);
    if (captures_ == 0) relay_.Wait();
    Check(bfc_python_tensors_free(tensors_, block));
    if (captures_ == 0 && limit_.is_above_cap()) {
      limit_.Tighten(Current(reporter_.Stats().active_bytes));
    }
    reporter_.Freed(block, stack);
  }

  void RecordStream(void* pointer, c10::cuda::CUDAStream stream) {
    cudaStream_t local = stream.stream();
    if (stream.device_index() != index_) {
      const std::lock_guard lock(mutex_);
      local = relay_.Note(pointer, stream);
    }
    Check(bfc_record_stream(allocator_, pointer, local) == BFC_OK);
    if (history_.heard()) WithReporter([](Reporter&) {});
  }

  void EmptyCache() {
    if (!is_open()) return;
    const Stack stack = history_.Gather(RecordContext::ALL);
    bfc_trim(allocator_);
    statistics().Increment(&DeviceStats::num_sync_all_streams);
    const std::lock_guard lock(mutex_);
    reporter_.CatchUp(stack);
  }

  // For another allocator, which is about to ask the driver for `bytes`.
  void MakeRoomFor(size_t bytes) {
    if (is_open() && DeviceMemory::Of(index_).free_bytes < bytes) {
      bfc_trim(allocator_);
    }
  }

  size_t LargestFreeBytes() {
    return is_open() ? StatsOf(allocator_).largest_free_bytes : 0;
  }

  Block SegmentAround(const void* pointer) const {
    const std::vector<Block> segments = SegmentsOf(tensors_, paged_);
    return *std::prev(std::ranges::upper_bound(
        segments, AddressOf(pointer), {},
        [](const Block& segment) { return AddressOf(segment.address); }));
  }

  DeviceStats Stats() {
    return WithReporter([&](Reporter& reporter) {
      if (!paged_) statistics().CountInactiveSplits(reporter.Describe());
      return reporter.Stats();
    });
  }

  Statistics& statistics() { return reporter_.statistics(); }
  void HearOfStock(const TraceEntry& entry) { reporter_.HearOfStock(entry); }

  void AddObserver(OutOfMemoryObserver observer) {
    const std::lock_guard lock(mutex_);
    observers_.push_back(std::move(observer));
  }

  // These run `use` under the lock.
  template <typename Use>
  std::invoke_result_t<Use, Reporter&> WithReporter(Use use) {
    const std::lock_guard lock(mutex_);
    bfc_python_tensors_poll(tensors_);
    reporter_.CatchUp(nullptr);
    return use(reporter_);
  }
  template <typename Use>
  std::invoke_result_t<Use, Limit&> WithLimit(Use use) {
    const std::lock_guard lock(mutex_);
    return use(limit_);
  }
  template <typename Use>
  std::invoke_result_t<Use, Pools&> WithPools(Use use) {
    const std::lock_guard lock(mutex_);
    return use(pools_);
  }

  void ReferencePool(const PoolId& id, bool foreign) {
    bfc_allocator* const allocator = foreign ? nullptr : Open();
    WithPools([&](Pools& pools) { pools.Reference(id, allocator); });
  }

  void ReleasePool(const PoolId& id) {
    WithPools([&](Pools& pools) { pools.Release(id, allocator_); });
  }

  void BeginCapture() {
    bfc_begin_capture(Open());
    const std::lock_guard lock(mutex_);
    ++captures_;
  }

  void EndCapture() {
    const std::lock_guard lock(mutex_);
    if (captures_ == 0) return;
    if (--captures_ == 0) relay_.Wait();
    bfc_end_capture(allocator_);
  }

  // A graph has been captured, and may have the address of any live block.
  void NoteGraph() {
    std::vector<uint64_t> ids;
    bfc_python_tensors_walk(
        tensors_, BlockState::kLive,
        [](void* to, const Block& block) {
          static_cast<std::vector<uint64_t>*>(to)->push_back(block.id);
        },
        &ids);
    const std::lock_guard lock(mutex_);
    live_at_last_graph_ = std::move(ids);
  }

  bool MayBeInAGraph(const Block& block) {
    const std::lock_guard lock(mutex_);
    return pools_.HasGraphs() &&
           std::ranges::count(live_at_last_graph_, block.id) > 0;
  }

  std::shared_ptr<Checkpoint> Save(const PoolId& id) {
    const std::lock_guard lock(mutex_);
    auto checkpoint = std::make_shared<Checkpoint>();
    checkpoint->pool = id;
    checkpoint->blocks = BlocksOf(tensors_, BlockState::kLive);
    const bfc_pool pool = pools_.At(id).handle;
    std::erase_if(checkpoint->blocks,
                  [&](const Block& block) { return block.pool != pool; });
    return checkpoint;
  }

  // Frees all that is live in the pool, and returns that, then makes the
  // checkpoint's blocks live where they were.
  std::vector<void*> Restore(const Checkpoint& checkpoint) {
    const Stack stack = history_.Gather(RecordContext::STATE);
    const std::lock_guard lock(mutex_);
    const std::shared_ptr<Checkpoint> now = Save(checkpoint.pool);
    std::vector<void*> freed;
    for (const Block& block : now->blocks) {
      Free(block, stack);
      freed.push_back(block.address);
    }
    if (captures_ == 0 && !BlocksOf(tensors_, BlockState::kWaiting).empty()) {
      const c10::DeviceGuard guard({c10::kCUDA, index_});
      C10_CUDA_CHECK(cudaDeviceSynchronize());
      bfc_python_tensors_poll(tensors_);
    }
    for (const Block& block : checkpoint.blocks) AllocateAt(block, stack);
    return freed;
  }

 private:
  bfc_allocator* Open() {
    if (bfc_allocator* const allocator = allocator_) return allocator;
    bfc_allocator* const allocator = bfc_torch_get_allocator(index_);
    Check(allocator != nullptr);
    const size_t device_bytes = DeviceMemory::Of(index_).total_bytes;
    const std::lock_guard lock(mutex_);
    if (!is_open()) {
      limit_.Attach(allocator, device_bytes);
      paged_ = bfc_python_is_paged(allocator);
      reporter_.Watch(allocator, paged_);
      allocator_ = allocator;
    }
    return allocator;
  }

  // Sets the block's address.
  bool Place(Block& block, bool last_try = false) {
    block.address = bfc_python_tensors_allocate(tensors_, block, last_try);
    return block.address != nullptr;
  }

  static void CheckThatMemoryRanOut() {
    Check(RanOutOfMemory() || bfc_last_error(nullptr) == BFC_SIZE_OVERFLOW);
  }

  [[gnu::cold]] void RetryOrThrow(Block& block, const Stack& stack,
                                  const std::function<void()>& free_elsewhere) {
    CheckThatMemoryRanOut();
    statistics().Increment(&DeviceStats::num_alloc_retries);
    statistics().Increment(&DeviceStats::num_sync_all_streams);
    free_elsewhere();
    const size_t obtainable =
        StatsOf(allocator_).pool_bytes + DeviceMemory::Of(index_).free_bytes;
    WithLimit([&](Limit& limit) { limit.RaiseTo(obtainable); });
    if (Borrow(block) || Place(block, /*last_try=*/true)) return;
    CheckThatMemoryRanOut();
    Throw(block, stack, LastError());
  }

  bool Borrow(Block& block) {
    if (block.pool != kCommonPool) return false;
    const auto lenders = WithPools(std::mem_fn(&Pools::Lenders));
    if (!lenders.empty() && Place(block)) return true;
    for (const bfc_pool lender : lenders) {
      block.pool = lender;
      if (Place(block)) return true;
    }
    block.pool = kCommonPool;
    return false;
  }

  [[noreturn]] void Throw(const Block& block, const Stack& stack,
                          const std::string& error) {
    const DeviceMemory memory = DeviceMemory::Of(index_);
    std::unique_lock lock(mutex_);
    reporter_.Failed(block, stack, memory.free_bytes);
    const std::optional<size_t> cap = limit_.cap();
    const std::string figures = c10::str(Figures(allocator_, block.bytes()),
                                         " private_idle=", PrivateIdleBytes(),
                                         " device_free=", memory.free_bytes,
                                         " device_total=", memory.total_bytes,
                                         cap ? c10::str(" cap=", *cap) : "");
    const std::vector<OutOfMemoryObserver> observers = observers_;
    lock.unlock();
    for (const OutOfMemoryObserver& observer : observers) {
      observer(index_, block.bytes(), cap.value_or(memory.total_bytes),
               memory.free_bytes);
    }
    C10_THROW_ERROR(OutOfMemoryError,
                    CudaMessage(block.bytes(), index_, error, figures));
  }

  size_t PrivateIdleBytes() {
    size_t bytes = 0;
    for (const SegmentInfo& segment : reporter_.Describe()) {
      if (pools_.Find(segment.owner_private_pool_id) == nullptr) continue;
      bytes += segment.total_size - segment.active_size;
    }
    return bytes;
  }

  Tensors* const tensors_ = bfc_python_tensors_new();
  std::atomic<bfc_allocator*> allocator_ = nullptr;
  const c10::DeviceIndex index_;
  bool paged_ = false;  // Set before `allocator_`.
  History& history_;

  std::recursive_mutex mutex_;  // A tracker may call back.
  Pools pools_;
  Limit limit_;
  Reporter reporter_;
  Relay relay_;
  std::vector<OutOfMemoryObserver> observers_;
  int captures_ = 0;
  std::vector<uint64_t> live_at_last_graph_;  // By Block::id.
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_DEVICE_H_
