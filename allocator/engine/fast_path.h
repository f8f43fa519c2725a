// The commonest calls, whole: a thread that owns its shard's lock allocates
// from, or frees into, memory that the shard already has. They take no atomic
// read-modify-write, and call neither malloc, the kernel nor a driver.
//
// `Slow` has the static functions Allocate() and Deallocate(), which get the
// calls that fail here, with nothing changed. Each step ends in a jump to the
// next, so the first saves no registers for the others.
#ifndef BFC_ALLOCATOR_ENGINE_FAST_PATH_H_
#define BFC_ALLOCATOR_ENGINE_FAST_PATH_H_

#include <atomic>
#include <cstddef>
#include <optional>

#include "absl/base/thread_annotations.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/heap.h"
#include "allocator/engine/heap_inline.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/sharded_engine.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {

// `On` is empty, or Stream.
template <typename Slow, typename... On>
class FastPath {
 public:
  [[gnu::always_inline]] static void* Allocate(Engine& engine, size_t bytes,
                                               size_t alignment, On... stream) {
    Shard* const shard = ShardOfThread(engine);
    if (shard == nullptr || (alignment & (alignment - 1)) != 0) [[unlikely]] {
      return Slow::Allocate(engine, bytes, alignment, stream...);
    }
    if (!shard->lock.TryEnter(*this_thread.state)) [[unlikely]] {
      return AllocateElsewhere(engine, bytes, alignment, stream...);
    }
    if (!Admits(shard->heap.fast_path, stream...)) [[unlikely]] {
      return AllocateAndNote(engine, bytes, alignment, *shard, stream...);
    }
    if (Bytes{alignment} > kGranule) {
      // PyTorch aligns all that it allocates on a stream.
      return sizeof...(On) > 0
                 ? PlaceAligned(engine, bytes, alignment, *shard, stream...)
                 : AllocateAligned(engine, bytes, alignment, *shard, stream...);
    }
    return Place</*kAligned=*/false>(engine, bytes, alignment, *shard,
                                     stream...);
  }

  // Returns 0, or what Slow::Deallocate() does.
  [[gnu::always_inline]] static int Deallocate(Engine& engine, void* pointer,
                                               On... stream) {
    Shard* const shard = ShardOfThread(engine);
    if (shard == nullptr) [[unlikely]]
      return FreeElsewhere(engine, pointer, stream...);
    ThreadState& self = *this_thread.state;
    if (!shard->lock.TryEnter(self)) [[unlikely]]
      return FreeElsewhere(engine, pointer, stream...);
    Heap& heap = shard->heap;
    ChunkId* const link = heap.arena.LinkTo(AddressOf(pointer));
    if (!AdmitsFree(heap, heap.arena[*link], stream...)) [[unlikely]] {
      return FreeAndNote(engine, pointer, *shard, link, stream...);
    }
    if (!heap.arena.TryCache(*link)) return Merge(*shard, link);
    shard->lock.Leave(self);
    return 0;
  }

  // Deallocate() without Slow. Returns the bytes that the buffer was requested
  // with; or none, changing nothing.
  [[gnu::always_inline]] static Bytes TryDeallocate(Engine& engine,
                                                    void* pointer,
                                                    On... stream) {
    Shard* const shard = ShardOfThread(engine);
    if (shard != nullptr && shard->lock.TryEnter(*this_thread.state))
        [[likely]] {
      Heap& heap = shard->heap;
      ChunkId* const link = heap.arena.LinkTo(AddressOf(pointer));
      if (AdmitsFree(heap, heap.arena[*link], stream...)) [[likely]] {
        const Bytes requested = heap.arena[*link].requested();
        if (heap.arena.TryCache(*link)) {
          shard->lock.Leave(*this_thread.state);
        } else {
          Merge(*shard, link);
        }
        return requested;
      }
      shard->lock.Leave(*this_thread.state);
    }
    return engine.TryFree(AddressOf(pointer), std::optional<Stream>(stream...));
  }

 private:
  // Null if the thread has no state yet.
  static Shard* ShardOfThread(const Engine& engine) {
    return engine.shard_of_thread[this_thread.slot].load(
        std::memory_order_acquire);
  }
  static bool Admits(const Heap::FastPathFlags& fast_path) {
    return fast_path.plain_requests;
  }
  static bool Admits(const Heap::FastPathFlags& fast_path, Stream stream) {
    return fast_path.Admits(stream);
  }

  [[gnu::always_inline]] static bool AdmitsFree(const Heap& heap,
                                                const ChunkRecord& chunk,
                                                On... stream) {
    return heap.fast_path.AdmitsFree(heap.arena.usage(), chunk) &&
           (heap.fast_path.Admits(stream) && ...) &&
           chunk.state() == ChunkState::kLive;
  }

  [[gnu::noinline]] static void* AllocateAligned(Engine& engine, size_t bytes,
                                                 size_t alignment, Shard& shard,
                                                 On... stream)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    return PlaceAligned(engine, bytes, alignment, shard, stream...);
  }

  [[gnu::always_inline]] static void* PlaceAligned(Engine& engine, size_t bytes,
                                                   size_t alignment,
                                                   Shard& shard, On... stream)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    const Arena& arena = shard.heap.arena;
    if (Bytes{alignment} > arena.rules().largest_padded_alignment ||
        !arena.IsUsual(RoundUp(Bytes{bytes}, Bytes{alignment}))) [[unlikely]] {
      shard.lock.Leave(*this_thread.state);
      return AllocateElsewhere(engine, bytes, alignment, stream...);
    }
    return Place</*kAligned=*/true>(engine, bytes, alignment, shard, stream...);
  }

  template <bool kAligned>
  [[gnu::always_inline]] static void* Place(Engine& engine, size_t bytes,
                                            size_t alignment, Shard& shard,
                                            On... stream)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    Arena& arena = shard.heap.arena;
    ThreadState& self = *this_thread.state;
    if (!arena.IsUsual(Bytes{bytes})) [[unlikely]] {
      shard.lock.Leave(self);
      return Slow::Allocate(engine, bytes, alignment, stream...);
    }
    const Bytes unit = kAligned ? Bytes{alignment} : kGranule;
    const Address address = arena.TryReuse(
        Bytes{bytes}, RoundUp(Bytes{bytes}, unit), unit, self.label);
    if (address == kNoAddress) {
      return Carve<kAligned>(engine, bytes, alignment, shard, stream...);
    }
    return Finish(engine, shard, self, address);
  }

  template <bool kAligned>
  [[gnu::noinline]] static void* Carve(Engine& engine, size_t bytes,
                                       size_t alignment, Shard& shard,
                                       On... stream)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    ThreadState& self = *this_thread.state;
    const Bytes unit = kAligned ? Bytes{alignment} : kGranule;
    const Address address = shard.heap.arena.TryCarve(
        Bytes{bytes}, RoundUp(Bytes{bytes}, unit), unit, self.label);
    if (address == kNoAddress) [[unlikely]] {
      shard.lock.Leave(self);
      return AllocateElsewhere(engine, bytes, alignment, stream...);
    }
    return Finish(engine, shard, self, address);
  }

  [[gnu::always_inline]] static void* Finish(Engine& engine, Shard& shard,
                                             ThreadState& self, Address address)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    if (shard.heap.OverBudget()) [[unlikely]]
      return Sharded(engine).LeaveAndFinish(shard, address);
    shard.lock.Leave(self);
    return PointerTo(address);
  }

  [[gnu::noinline]] static int Merge(Shard& shard, ChunkId* link)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    shard.heap.arena.FreeAndMerge(link);
    shard.lock.Leave(*this_thread.state);
    return 0;
  }

  // The detours for when the flags do not admit a call.
  [[gnu::noinline]] static void* AllocateAndNote(Engine& engine, size_t bytes,
                                                 size_t alignment, Shard& shard,
                                                 On... stream)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    ThreadState& self = *this_thread.state;
    const std::optional<Stream> on{stream...};
    Address address = kNoAddress;
    if (shard.heap.Serves(on)) {
      address = shard.heap.TryAllocate(Bytes{bytes}, alignment, on, self.label);
    }
    if (address != kNoAddress) return LeaveDetour(engine, shard, address);
    shard.lock.Leave(self);
    return AllocateElsewhere(engine, bytes, alignment, stream...);
  }
  [[gnu::noinline]] static int FreeAndNote(Engine& engine, void* pointer,
                                           Shard& shard, ChunkId* link,
                                           On... stream)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    if (shard.heap.TryFree(link, std::optional<Stream>{stream...}) !=
        kNoBytes) {
      LeaveDetour(engine, shard, kNoAddress);
      return 0;
    }
    shard.lock.Leave(*this_thread.state);
    return FreeElsewhere(engine, pointer, stream...);
  }
  [[gnu::always_inline]] static void* LeaveDetour(Engine& engine, Shard& shard,
                                                  Address address)
      ABSL_UNLOCK_FUNCTION(shard.lock) {
    if (shard.heap.HasDeferredWork()) [[unlikely]]
      return Sharded(engine).LeaveAndFinish(shard, address);
    shard.lock.Leave(*this_thread.state);
    return PointerTo(address);
  }

  [[gnu::noinline]] static void* AllocateElsewhere(Engine& engine, size_t bytes,
                                                   size_t alignment,
                                                   On... stream) {
    void* const pointer = Sharded(engine).TryAllocate(
        bytes, alignment, std::optional<Stream>(stream...));
    if (pointer != nullptr) return pointer;
    return Slow::Allocate(engine, bytes, alignment, stream...);
  }

  [[gnu::noinline]] static int FreeElsewhere(Engine& engine, void* pointer,
                                             On... stream) {
    if (engine.TryFree(AddressOf(pointer), std::optional<Stream>(stream...)) !=
        kNoBytes) {
      return 0;
    }
    return Slow::Deallocate(engine, pointer, stream...);
  }

  // Only such an engine gives a thread a shard.
  static ShardedEngine& Sharded(Engine& engine) {
    return static_cast<ShardedEngine&>(engine);
  }
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_FAST_PATH_H_
