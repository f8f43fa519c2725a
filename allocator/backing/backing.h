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
};

// Tells when the work queued on a stream has finished. Must be thread-safe.
class StreamEvents {
 public:
  enum class Event : uintptr_t {};

  virtual ~StreamEvents() = default;

  // Marks the work queued so far. Events of one stream finish in order. Empty
  // on failure; the allocator then calls Synchronize().
  virtual std::optional<Event> Record(Stream stream) = 0;
  virtual bool IsDone(Event event) = 0;
  // These block, and return false if the work cannot be shown to have finished.
  virtual bool Wait(Event event) = 0;
  virtual bool Synchronize(Stream stream) = 0;
  // Called once for every event recorded.
  virtual void Recycle(Event event) = 0;

  // The rest is optional. Without it, every free on a stream records an event.
  //
  // With it, a stream reuses its own memory with no call here, and a stream
  // other than 0 is named only during a call that the user named it in, so it
  // may be destroyed at any time. Memory is released or moved only after a
  // SynchronizeAll() that began after its last free.
  virtual bool CanSynchronizeAll() const { return false; }
  // Waits for the work queued so far on every stream, destroyed ones too.
  virtual bool SynchronizeAll() { return false; }
  // Has the later work of `stream` wait for the same, without blocking.
  virtual bool OrderAfterAll(Stream /*stream*/) { return false; }
};

class Backing {
 public:
  virtual ~Backing() = default;

  // How much there is: the default limit.
  virtual uint64_t capacity() const = 0;
  // Whether the CPU may read and write the memory.
  virtual bool host_accessible() const = 0;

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
