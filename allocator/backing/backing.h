// Where an allocator's bytes come from. Implement Backing to supply your own.
//
// An allocator calls its Backing and Pager from one thread at a time, and gives
// back all that it took before destroying them.
#ifndef BFC_ALLOCATOR_BACKING_BACKING_H_
#define BFC_ALLOCATOR_BACKING_BACKING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "allocator/base/stream.h"  // IWYU pragma: export

namespace bfc {

// A GPU's Pager::largest_block(). The driver's time, which goes by block, and
// the memory that a live buffer pins are then both as under PyTorch's
// expandable segments.
inline constexpr size_t kGpuBlockBytes = 20 << 20;

// Address ranges whose pages come and go, for growth=paged. Addresses and sizes
// are multiples of the page size that the range was reserved with. A call that
// is refused changes nothing.
class Pager {
 public:
  virtual ~Pager() = default;

  // The smallest page size: a power of two.
  virtual size_t granularity() const = 0;

  // Addresses without memory, aligned to `page_size`.
  virtual std::optional<uintptr_t> Reserve(size_t bytes, size_t page_size) = 0;
  // Takes back a whole range, none of which is committed.
  virtual void Unreserve(uintptr_t address, size_t bytes) = 0;

  // Puts memory behind pages that have none.
  virtual bool Commit(uintptr_t address, size_t bytes) = 0;
  // Takes the memory from committed pages that nothing is using.
  virtual void Release(uintptr_t address, size_t bytes) = 0;

  // Moves the memory of unused committed pages to pages that have none, maybe
  // in another range. Contents need not survive. If this is refused, the
  // allocator releases and commits instead.
  virtual bool Move(uintptr_t /*from*/, uintptr_t /*to*/, size_t /*bytes*/) {
    return false;
  }

  // The same for pages that are in use, with their contents.
  virtual bool Carry(uintptr_t /*from*/, uintptr_t /*to*/, size_t /*bytes*/) {
    return false;
  }

  // For a device that charges for each piece of memory, whatever its size: the
  // most that a block of pages should have. 0 if blocks gain nothing.
  virtual size_t largest_block() const { return 0; }
  // Commit(), in blocks of `block_bytes` but for a shorter last one. Each will
  // be released or moved only whole.
  virtual bool CommitBlocks(uintptr_t address, size_t bytes,
                            size_t /*block_bytes*/) {
    return Commit(address, bytes);
  }
};

// Tells when the work queued on a stream has finished. Must be thread-safe.
//
// A stream reuses its own memory with no call here, and a stream other than 0
// is named only during a call that the user named it in, so it may be destroyed
// at any time. Memory is released or moved only after a SynchronizeAll() that
// began after its last free.
class StreamEvents {
 public:
  enum class Event : uintptr_t {};

  virtual ~StreamEvents() = default;

  // Marks the work queued so far. Events of one stream finish in order. Empty
  // on failure; the allocator then waits when it has to.
  virtual std::optional<Event> Record(Stream stream) = 0;
  virtual bool IsDone(Event event) = 0;
  // These block, and return false if the work cannot be shown to have finished.
  virtual bool Wait(Event event) = 0;
  virtual bool Synchronize(Stream stream) = 0;
  // Called once for every event recorded.
  virtual void Recycle(Event event) = 0;

  // Waits for the work queued so far on every stream, destroyed ones too.
  virtual bool SynchronizeAll() = 0;

  // Has the later work of `stream` wait for the same, without blocking.
  virtual bool OrderAfterAll(Stream /*stream*/) { return false; }
  // A number for the stream that a handle means on this thread, where one
  // handle can mean several. The other methods are given that number.
  virtual Stream Identify(Stream handle) { return handle; }
};

class Backing {
 public:
  virtual ~Backing() = default;

  // How much there is: the default limit.
  virtual uint64_t capacity() const = 0;
  // How much more it could give just now, if others share it. A request that
  // needs more then fails at once, and idle pages move before the last is
  // taken.
  virtual std::optional<uint64_t> available() { return std::nullopt; }
  // Whether the CPU may read and write the memory.
  virtual bool host_accessible() const = 0;
  // Whether each new region or committed page reads as zeros.
  virtual bool gives_zeros() const { return false; }

  // `bytes` is a multiple of 256, and so must the address be. Empty to refuse.
  // A region at 0, which would be a null pointer, is given back unused.
  virtual std::optional<uintptr_t> AcquireRegion(size_t bytes) = 0;
  virtual void ReleaseRegion(uintptr_t address, size_t bytes) = 0;

  // Null if there is no paged growth.
  virtual Pager* pager() { return nullptr; }
  // Null if work is never asynchronous; streams are then ignored.
  virtual StreamEvents* stream_events() { return nullptr; }

  // What went wrong, if a call since the last time of asking failed for another
  // reason than a lack of memory. The request then fails with this message.
  virtual std::string TakeFault() { return {}; }
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BACKING_BACKING_H_
