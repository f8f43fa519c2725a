// What is asked of an allocator, and what it knows of each live buffer.
#ifndef BFC_ALLOCATOR_BASE_ALLOCATION_H_
#define BFC_ALLOCATOR_BASE_ALLOCATION_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "allocator/base/op_name.h"
#include "allocator/base/stream.h"

namespace bfc {

// See Allocator::CreatePool().
enum class Pool : uint64_t { kCommon = 0 };

struct Request {
  size_t bytes = 0;
  // A power of two, or 0. Anything below 256 counts as 256.
  size_t alignment = 0;
  // The stream that will use the buffer, and that it is freed on by default.
  std::optional<Stream> stream;
  // With Options::timestamps: refuses chunks freed after this timing count.
  // 0 takes any chunk.
  uint64_t freed_by_count = 0;
  Pool pool = Pool::kCommon;
  // For host memory. Pages that are new from the system are not written to.
  bool zeroed = false;
};

struct Allocation {
  uintptr_t address = 0;
  uint64_t requested_bytes = 0;
  uint64_t allocated_bytes = 0;
  uint64_t id = 0;  // Unique within the allocator; counts from 1 on one thread.
  OpLabel label;    // Of the allocating thread.
  uint32_t region = 0;  // Counted from 0 in order of creation.
  uint64_t offset = 0;  // From the start of the region.
  std::optional<Stream> stream;
  Pool pool = Pool::kCommon;
  // Whether several streams use it, so that its reuse will wait for them.
  bool shared = false;
};

// Hears every allocation and free, one at a time and in their true order, on
// the thread that made them. The allocator is locked meanwhile, so an observer
// must not call it.
class Observer {
 public:
  virtual ~Observer() = default;
  // Called from AddObserver() for each buffer that is already live.
  virtual void OnAlreadyLive(const Allocation& /*allocation*/) {}
  virtual void OnAllocate(const Allocation& allocation, size_t alignment) = 0;
  // `allocation.stream` is the stream that it is freed on.
  virtual void OnFree(const Allocation& allocation) = 0;
};

// What happened to a stretch of an allocator's memory. The numbers are those of
// bfc_memory_change in the C ABI.
enum class MemoryChange : uint8_t {
  kReleased = 0,  // The pool no longer holds it.
  kHeld = 1,
  kSettled = 2,  // A buffer that several streams used can now be reused.
};

// Is called with the allocator locked, one call at a time, and must not throw.
using MemoryWatcher = std::function<void(uintptr_t address, size_t bytes,
                                         MemoryChange change, Pool pool)>;

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_ALLOCATION_H_
