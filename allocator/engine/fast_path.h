// The two commonest calls, whole: a thread that owns its shard's lock allocates
// from, or frees into, memory that the shard already has. They take no atomic
// read-modify-write and make no call to malloc or the kernel.
#ifndef BFC_ALLOCATOR_ENGINE_FAST_PATH_H_
#define BFC_ALLOCATOR_ENGINE_FAST_PATH_H_

#include <cstddef>
#include <cstdint>

#include "absl/base/attributes.h"
#include "allocator/core/extent.h"
#include "allocator/engine/biased_lock.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/thread_state.h"

namespace bfc::internal {

// Null, changing nothing, if the call needs Engine::Allocate().
ABSL_ATTRIBUTE_ALWAYS_INLINE inline void* TryAllocate(Engine& engine,
                                                      size_t bytes,
                                                      size_t alignment) {
  if (engine.id() != thread_cache.engine_id || alignment > kGranule ||
      (alignment & (alignment - 1)) != 0) [[unlikely]] {
    return nullptr;
  }
  ThreadState& self = *thread_cache.self;
  Shard& shard = *thread_cache.shard;
  if (!shard.lock.TryEnter(self)) [[unlikely]]
    return nullptr;
  const uint64_t address = shard.arena.TryAllocate(bytes, self.label);
  if (shard.OverAllowance()) [[unlikely]]
    return engine.LeaveAtPeak(address);
  BiasedLock::Leave(self);
  return reinterpret_cast<void*>(address);
}

// False, changing nothing, if the call needs Engine::Deallocate().
ABSL_ATTRIBUTE_ALWAYS_INLINE inline bool TryDeallocate(const Engine& engine,
                                                       void* pointer) {
  if (engine.id() != thread_cache.engine_id) [[unlikely]]
    return false;
  ThreadState& self = *thread_cache.self;
  Shard& shard = *thread_cache.shard;
  if (!shard.lock.TryEnter(self)) [[unlikely]]
    return false;
  const bool freed = shard.arena.TryFree(reinterpret_cast<uint64_t>(pointer));
  BiasedLock::Leave(self);
  return freed;
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_FAST_PATH_H_
