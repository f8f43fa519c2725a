// Carries PyTorch's requests for one device to its bfc allocator.
#ifndef BFC_GLUE_TORCH_CUDA_DEVICE_H_
#define BFC_GLUE_TORCH_CUDA_DEVICE_H_

#include <bfc/torch_cuda.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "block.h"
#include "history.h"
#include "ledger.h"
#include "limit.h"
#include "pools.h"
#include "statistics.h"

namespace bfc::glue {

struct DeviceMemory {
  size_t free_bytes = 0;
  size_t total_bytes = 0;

  static DeviceMemory Of(c10::DeviceIndex device) {
    const c10::DeviceGuard guard({c10::kCUDA, device});
    DeviceMemory memory;
    C10_CUDA_CHECK(cudaMemGetInfo(&memory.free_bytes, &memory.total_bytes));
    return memory;
  }
};

struct Checkpoint : AllocatorState {
  PoolId pool;
  std::vector<std::pair<void*, Block>> blocks;
};

// Thread-safe. It touches the device, and gets its allocator, only when memory
// is first asked for. Stacks, observers and the making of the allocator take
// Python's lock, so they run without this one.
class Device {
 public:
  Device(c10::DeviceIndex index, History& history)
      : index_(index), history_(history), ledger_(index, history, pools_) {}

  bool is_open() const { return allocator_ != nullptr; }

  bfc_pool PoolFor(cudaStream_t stream) {
    if (!pools_.has_routes()) [[likely]]
      return kCommonPool;
    const std::lock_guard lock(mutex_);
    return pools_.Choose(stream);
  }

  void* Allocate(size_t bytes, cudaStream_t stream, bfc_pool pool) {
    Block block = {bytes, stream, pool, history_.Gather(RecordContext::STATE)};
    // Unlocked, as under wait= it waits for other threads to free.
    void* pointer = Request(block);
    if (pointer == nullptr) [[unlikely]]
      pointer = RetryOrThrow(block);
    const std::lock_guard lock(mutex_);
    ledger_.Allocated(pointer, std::move(block));
    return pointer;
  }

  void AllocateAt(void* pointer, Block block) {
    Check(bfc_allocate_at(Open(), block.pool, pointer, block.requested_bytes,
                          kBlockUnit, block.stream) != nullptr);
    const std::lock_guard lock(mutex_);
    ledger_.Allocated(pointer, std::move(block));
  }

  // False if the block is not this device's.
  bool Free(void* pointer, const Stack& stack) {
    const std::lock_guard lock(mutex_);
    if (ledger_.Find(pointer) == nullptr) return false;
    const auto streams = ledger_.Freed(pointer, stack);
    if (streams.empty()) [[likely]] {
      bfc_deallocate(allocator_, pointer);
    } else if (captures_ > 0) {
      deferred_frees_.emplace_back(pointer, streams);
    } else {
      FreeAfter(streams, pointer);
    }
    if (captures_ == 0) limit_.Tighten(Current(ledger_.stats().active_bytes));
    ledger_.CatchUp(stack);
    return true;
  }

  void RecordStream(void* pointer, c10::cuda::CUDAStream stream) {
    const std::lock_guard lock(mutex_);
    Block* const block = ledger_.Find(pointer);
    TORCH_CHECK(block != nullptr, "bfc: invalid device pointer: ", pointer);
    const bool own =
        stream.device_index() == index_ && stream.stream() == block->stream;
    if (own || std::ranges::count(block->other_streams, stream) > 0) return;
    block->other_streams.push_back(stream);
  }

  void EmptyCache() {
    if (!is_open()) return;
    const Stack stack = history_.Gather(RecordContext::ALL);
    bfc_trim(allocator_);
    const std::lock_guard lock(mutex_);
    ++ledger_.stats().num_sync_all_streams;
    ledger_.CatchUp(stack);
  }

  size_t LargestFreeBytes() {
    return is_open() ? StatsOf(allocator_).largest_free_bytes : 0;
  }

  void AddObserver(OutOfMemoryObserver observer) {
    const std::lock_guard lock(mutex_);
    observers_.push_back(std::move(observer));
  }

  // These run `use` under the lock.
  auto WithLedger(auto use) {
    const std::lock_guard lock(mutex_);
    // Asking for its statistics has the allocator look at its streams.
    if (ledger_.has_waiting_blocks() && captures_ == 0) StatsOf(allocator_);
    ledger_.CatchUp(nullptr);
    return use(ledger_);
  }
  auto WithLimit(auto use) {
    const std::lock_guard lock(mutex_);
    return use(limit_);
  }
  auto WithPools(auto use) {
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
    bfc_end_capture(allocator_);
    if (--captures_ > 0) return;
    for (const auto& [pointer, streams] : std::exchange(deferred_frees_, {})) {
      FreeAfter(streams, pointer);
    }
  }

  std::shared_ptr<Checkpoint> Save(const PoolId& id) {
    const std::lock_guard lock(mutex_);
    auto checkpoint = std::make_shared<Checkpoint>();
    checkpoint->pool = id;
    checkpoint->blocks = ledger_.LiveIn(pools_.At(id).handle);
    return checkpoint;
  }

  // Frees all that is live in the pool, and returns that, then makes the
  // checkpoint's blocks live where they were.
  std::vector<void*> Restore(const Checkpoint& checkpoint) {
    const Stack stack = history_.Gather(RecordContext::STATE);
    const std::lock_guard lock(mutex_);
    const bfc_pool pool = pools_.At(checkpoint.pool).handle;
    std::vector<void*> freed;
    for (const auto& [pointer, block] : ledger_.LiveIn(pool)) {
      Free(freed.emplace_back(pointer), stack);
    }
    if (ledger_.has_waiting_blocks() && captures_ == 0) {
      const c10::DeviceGuard guard({c10::kCUDA, index_});
      C10_CUDA_CHECK(cudaDeviceSynchronize());
      StatsOf(allocator_);
    }
    for (const auto& [pointer, block] : checkpoint.blocks) {
      AllocateAt(pointer, {block.requested_bytes, block.stream, pool, stack});
    }
    return freed;
  }

 private:
  bfc_allocator* Open() {
    if (bfc_allocator* const allocator = allocator_) [[likely]]
      return allocator;
    bfc_allocator* const allocator = bfc_torch_get_allocator(index_);
    Check(allocator != nullptr);
    const size_t device_bytes = DeviceMemory::Of(index_).total_bytes;
    const std::lock_guard lock(mutex_);
    if (!is_open()) {
      limit_.Attach(allocator, device_bytes);
      ledger_.Watch(allocator);
      allocator_ = allocator;
    }
    return allocator;
  }

  void* Request(const Block& block) {
    return bfc_allocate_in_pool(Open(), block.pool, block.requested_bytes,
                                kBlockUnit, block.stream);
  }

  // Such as the one that frees what other processes no longer share.
  static bool RunFreeMemoryCallbacks() {
    bool freed = false;
    for (const auto& name : c10::FreeCudaMemoryCallbacksRegistry()->Keys()) {
      freed |= c10::FreeCudaMemoryCallbacksRegistry()->Create(name)->Execute();
    }
    return freed;
  }

  [[gnu::cold]] void* RetryOrThrow(Block& block) {
    Check(RanOutOfMemory() || bfc_last_error(nullptr) == BFC_SIZE_OVERFLOW);
    const std::string error = LastError();
    const bool freed = RunFreeMemoryCallbacks();
    const DeviceMemory memory = DeviceMemory::Of(index_);
    const bool raised = WithLedger([&](Ledger& ledger) {
      ++ledger.stats().num_alloc_retries;
      ++ledger.stats().num_sync_all_streams;
      return limit_.RaiseTo(Current(ledger.stats().reserved_bytes) +
                            memory.free_bytes);
    });
    if (freed || raised) {
      if (void* const pointer = Request(block)) return pointer;
      return BorrowOrThrow(block, LastError());
    }
    return BorrowOrThrow(block, error);
  }

  void* BorrowOrThrow(Block& block, const std::string& error) {
    if (block.pool == kCommonPool) {
      for (const bfc_pool lender : WithPools(std::mem_fn(&Pools::Lenders))) {
        block.pool = lender;
        if (void* const pointer = Request(block)) return pointer;
        block.pool = kCommonPool;
      }
    }
    const DeviceMemory memory = DeviceMemory::Of(index_);
    std::unique_lock lock(mutex_);
    ledger_.Failed(block, memory.free_bytes);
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
    for (const SegmentInfo& segment : ledger_.Describe()) {
      if (pools_.Find(segment.owner_private_pool_id) == nullptr) continue;
      bytes += segment.total_size - segment.active_size;
    }
    return bytes;
  }

  // Not during a capture, in which an event would be part of the graph.
  void FreeAfter(const std::vector<c10::cuda::CUDAStream>& streams,
                 void* pointer) {
    std::vector<cudaStream_t> local;
    for (const c10::cuda::CUDAStream& stream : streams) {
      local.push_back(stream.device_index() == index_ ? stream.stream()
                                                      : Relay(stream));
      bfc_record_stream(allocator_, pointer, local.back());
    }
    bfc_deallocate(allocator_, pointer);
    // Naming a stream tells the allocator that it still exists, and so that
    // its work can be marked now.
    for (cudaStream_t stream : local) {
      bfc_record_stream(allocator_, nullptr, stream);
    }
  }

  // A stream of this device that waits for what another device's has queued.
  cudaStream_t Relay(c10::cuda::CUDAStream remote) {
    cudaEvent_t event = nullptr;
    c10::DeviceGuard guard(remote.device());
    C10_CUDA_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    C10_CUDA_CHECK(cudaEventRecord(event, remote.stream()));
    guard.set_index(index_);
    if (relay_ == nullptr) {
      C10_CUDA_CHECK(cudaStreamCreateWithFlags(&relay_, cudaStreamNonBlocking));
    }
    C10_CUDA_CHECK(cudaStreamWaitEvent(relay_, event, 0));
    C10_CUDA_CHECK(cudaEventDestroy(event));
    return relay_;
  }

  const c10::DeviceIndex index_;
  History& history_;
  std::atomic<bfc_allocator*> allocator_ = nullptr;

  std::recursive_mutex mutex_;  // A tracker may call back.
  Pools pools_;
  Ledger ledger_;
  Limit limit_;
  std::vector<OutOfMemoryObserver> observers_;
  int captures_ = 0;
  std::vector<std::pair<void*, std::vector<c10::cuda::CUDAStream>>>
      deferred_frees_;
  cudaStream_t relay_ = nullptr;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_DEVICE_H_
