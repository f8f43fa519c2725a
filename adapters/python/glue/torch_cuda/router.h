// Takes each request and free to its device, or to PyTorch's own allocator.
#ifndef BFC_GLUE_TORCH_CUDA_ROUTER_H_
#define BFC_GLUE_TORCH_CUDA_ROUTER_H_

#include <c10/core/StorageImpl.h>
#include <c10/core/impl/GPUTrace.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/ThreadLocalDebugInfo.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "block.h"
#include "device.h"
#include "history.h"
#include "plain_memory.h"
#include "pools.h"

namespace bfc::glue {

// Memory that cannot be bfc's stays with the allocator that was there before:
// plain memory, that of other processes, of a MemPool that brings its own
// source, and all of it while caching is switched off. Its trace joins bfc's
// statistics and history.
class Router {
 public:
  using Index = c10::DeviceIndex;

  // The only one, which is never destroyed.
  static inline Router* instance = nullptr;

  // With `says_expandable`, PyTorch's setting tells that memory is paged.
  Router(CUDAAllocator& stock, bool says_expandable)
      : stock_is_native_(stock.name() == "native"),
        stock_deleter_(stock.raw_deleter()),
        follows_setting_(says_expandable && stock_is_native_),
        enabled_(!stock_is_native_ || stock.isEnabled()),
        stock_(stock) {
    for (size_t index = 0; index < devices_.size(); ++index) {
      devices_[index] =
          std::make_unique<Device>(static_cast<Index>(index), history_);
    }
    latest_ = devices_.front().get();
    if (follows_setting_) SetExpandable(true);
    c10::FreeCudaMemoryCallbacksRegistry()->Register(
        "bfc", [] { return std::make_unique<RoomMaker>(); });
  }

  void FollowDevice(Index index) {
    devices_.at(index)->WithLimit(std::mem_fn(&Limit::FollowDevice));
  }

  bool WantsPlainMemory() const {
    return follows_setting_ && PlainScope::IsAskedFor();
  }

  // Pages cannot be sent to another process, so a storage in them moves to
  // plain memory, as one on the CPU moves to shared memory.
  void MakeShareable(c10::StorageImpl& storage) {
    if (storage.device_type() != c10::kCUDA) return;
    const c10::DataPtr& data = storage.mutable_data_ptr();
    if (data.get_deleter() != &Delete || data.get() == nullptr) return;
    const Index index = storage.device().index();
    Device& device = At(index);
    const std::optional<Block> block = device.Find(data.get());
    if (!block || !device.IsPaged()) return;
    TORCH_CHECK(!device.MayBeInAGraph(*block),
                "bfc: to be shared with another process this tensor would have "
                "to move, but a CUDA graph may have its address. Share it "
                "before the capture, share a clone, or ",
                kUseRegions);
    const c10::DeviceGuard guard(storage.device());
    const size_t bytes = block->requested_bytes;
    c10::DataPtr moved =
        WithStock(device, bytes, [&] { return stock_.allocate(bytes); });
    // Any stream may be using the tensor, and may go on to.
    C10_CUDA_CHECK(cudaDeviceSynchronize());
    C10_CUDA_CHECK(
        cudaMemcpy(moved.get(), data.get(), bytes, cudaMemcpyDeviceToDevice));
    C10_CUDA_CHECK(cudaDeviceSynchronize());
    storage.set_data_ptr_noswap(Adopt(std::move(moved)));
  }

 protected:
  static constexpr const char* kUseRegions =
      "add the option growth=regions, as in --conf backing=cuda,growth=regions";

  struct Found {
    Device* device;
    Block block;
  };

  // torch.compile compares deleters, and wants the data as the context.
  static void Delete(void* pointer) {
    if (!instance->Free(pointer)) instance->stock_deleter_(pointer);
  }
  static c10::DataPtr Own(void* pointer, Index index) {
    return {pointer, pointer, &Delete, c10::Device(c10::kCUDA, index)};
  }

  // What PyTorch's own allocator has cached gets that deleter too.
  c10::DataPtr Adopt(c10::DataPtr data) const {
    if (!stock_is_native_ || data.get_deleter() != stock_deleter_) return data;
    return Own(data.release_context(), data.device().index());
  }

  // current_device() spends most of its time on checking a success.
  static Index CurrentDevice() {
    Index index = -1;
    return c10::cuda::GetDevice(&index) == cudaSuccess
               ? index
               : c10::cuda::current_device();
  }

  // The first half of memoryProfilingEnabled(), one call sooner.
  static bool MayBeProfiled() {
    return c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PROFILER_STATE) !=
           nullptr;
  }

  std::span<const std::unique_ptr<Device>> Devices() const {
    return std::span(devices_).first(device_count_);
  }

  Device& At(Index index) {
    TORCH_CHECK(0 <= index && index < device_count_, "Invalid device argument ",
                static_cast<int>(index), ": did you call init?");
    return *devices_[index];
  }

  std::optional<Found> Find(const void* pointer) {
    for (const auto& device : Devices()) {
      if (const std::optional<Block> block = device->Find(pointer)) {
        return Found{device.get(), *block};
      }
    }
    return std::nullopt;
  }

  // Whether anything has to be told of each block.
  [[gnu::always_inline]] bool IsHeard() const {
    return history_.heard() || c10::impl::GPUTrace::get_trace() != nullptr ||
           MayBeProfiled();
  }

  bool WantsStock(Device& device) const {
    return WantsPlainMemory() && device.IsPaged();
  }

  // Null if the memory is not for bfc to give.
  [[gnu::always_inline]] void* Allocate(Index index, size_t bytes,
                                        cudaStream_t stream) {
    Device& device = *devices_[index];
    if (enabled_ && !IsHeard() &&
        (!follows_setting_ || IsExpandable() || !device.IsPaged())) [[likely]] {
      if (void* const pointer = device.TryAllocate(bytes, stream)) [[likely]] {
        return pointer;
      }
    }
    return AllocateSlowly(index, bytes, stream);
  }

  [[gnu::noinline]] void* AllocateSlowly(Index index, size_t bytes,
                                         cudaStream_t stream) {
    Device& device = At(index);
    const bfc_pool pool = device.PoolFor(stream);
    if (!enabled_ || pool == Pools::kForeign ||
        (pool == kCommonPool && WantsStock(device))) {
      return nullptr;
    }
    void* const pointer =
        device.Allocate({nullptr, bytes, stream, pool}, [&] { FreeOthers(); });
    latest_ = &device;
    if (const auto* sanitizer = c10::impl::GPUTrace::get_trace()) {
      (*sanitizer)->trace_gpu_memory_allocation(c10::kCUDA, AddressOf(pointer));
    }
    return pointer;
  }

  // False if the memory is not bfc's.
  [[gnu::always_inline]] bool Free(void* pointer) {
    if (pointer == nullptr) return true;
    if (!IsHeard() && latest_.load()->TryFree(pointer)) [[likely]]
      return true;
    return FreeSlowly(pointer);
  }

  [[gnu::noinline]] bool FreeSlowly(void* pointer) {
    if (!IsHeard()) {
      for (const auto& device : Devices()) {
        if (device.get() != latest_ && device->TryFree(pointer)) return true;
      }
    }
    const std::optional<Found> found = Find(pointer);
    if (!found) return false;
    if (const auto* sanitizer = c10::impl::GPUTrace::get_trace()) {
      (*sanitizer)
          ->trace_gpu_memory_deallocation(c10::kCUDA, AddressOf(pointer));
    }
    found->device->Free(found->block, history_.Gather(RecordContext::ALL));
    return true;
  }

  // Runs a request of PyTorch's own allocator, for which idle pages make room.
  template <typename Request>
  [[gnu::noinline]] std::invoke_result_t<Request> WithStock(Device& device,
                                                            size_t bytes,
                                                            Request request) {
    if (stock_is_native_) uses_stock_ = true;
    const PlainScope plain;
    RoomMaker::device = &device;
    RoomMaker::bytes = bytes;
    const auto done = c10::make_scope_exit([] { RoomMaker::device = nullptr; });
    return request();
  }

  // One callback frees what other processes no longer share.
  void FreeOthers() {
    for (const auto& name : c10::FreeCudaMemoryCallbacksRegistry()->Keys()) {
      c10::FreeCudaMemoryCallbacksRegistry()->Create(name)->Execute();
    }
    // That would spoil a capture, on any device.
    if (uses_stock_ && !HasRoutes()) stock_.emptyCache({0, 0});
  }

  bool HasRoutes() const {
    return std::ranges::any_of(Devices(), [](const auto& device) {
      return device->WithPools(std::mem_fn(&Pools::has_routes));
    });
  }

  const bool stock_is_native_;  // The others refuse history and observers.
  const c10::DeleterFnPtr stock_deleter_;
  const bool follows_setting_;
  std::atomic<bool> enabled_;
  std::atomic<bool> uses_stock_ = false;
  std::atomic<Device*> latest_;  // To have been slow to allocate: a guess.
  std::atomic<int> device_count_ = 0;
  History history_;
  std::array<std::unique_ptr<Device>, 128> devices_;  // An index is an int8_t.

 private:
  // PyTorch's own allocator runs this when its cache has no block to give.
  class RoomMaker final : public c10::FreeMemoryCallback {
   public:
    static inline thread_local Device* device = nullptr;
    static inline thread_local size_t bytes = 0;

    bool Execute() override {
      constexpr size_t kMostRounding = 20 << 20;
      if (device != nullptr) device->MakeRoomFor(bytes + kMostRounding);
      return false;
    }
  };

  CUDAAllocator& stock_;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_ROUTER_H_
