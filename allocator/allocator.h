// A best-fit-with-coalescing allocator. Make one with CreateAllocator(), from
// adapters/create.h.
//
// Every method is thread-safe, and any thread may free any buffer. A call that
// fails with misuse changes nothing; ErrorOf() names the error. It is safe to
// fork while other threads allocate.
#ifndef BFC_ALLOCATOR_ALLOCATOR_H_
#define BFC_ALLOCATOR_ALLOCATOR_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/allocation.h"
#include "allocator/backing/backing.h"
#include "allocator/engine/hooks.h"  // IWYU pragma: export
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"

namespace bfc {

class Allocator;
namespace internal {
class Engine;
Engine& EngineOf(Allocator& allocator);
}  // namespace internal

class Allocator {
 public:
  explicit Allocator(std::unique_ptr<internal::Engine> engine);
  // Gives all memory back, live buffers included.
  ~Allocator();
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;

  // Null for 0 bytes. Out of memory is ResourceExhausted, with the reason.
  absl::StatusOr<void*> Allocate(size_t bytes, size_t alignment = 0);
  absl::StatusOr<void*> Allocate(const Request& request);
  // Null is fine.
  absl::Status Deallocate(void* pointer);
  absl::StatusOr<Allocation> Find(const void* pointer) const;

  // In place, on any backing; out of memory if it cannot. The buffer keeps its
  // id and its label.
  absl::Status Resize(void* pointer, size_t bytes);
  // As realloc, for host memory. A large buffer moves by its pages, and so
  // never needs twice its size. If it fails, the buffer stays.
  absl::StatusOr<void*> Reallocate(void* pointer, size_t bytes,
                                   size_t alignment = 0);

  // A buffer freed on a stream serves that stream again at once, and others
  // once the work queued before the free is known to have finished.
  absl::Status DeallocateOnStream(void* pointer, Stream stream);
  // Notes that `stream` uses the buffer too, so its reuse waits for both. With
  // a null pointer, only that the stream still exists.
  absl::Status RecordStream(void* pointer, Stream stream);

  // A private pool, for Request::pool. Its memory serves only it, and keeps its
  // addresses even where it is free, as a CUDA graph needs. That ends with
  // ReleasePool(); buffers that are still live stay valid.
  absl::StatusOr<Pool> CreatePool();
  absl::Status ReleasePool(Pool pool);
  // Allocates addresses that a private pool has used for the same stream, and
  // that are free.
  absl::Status AllocateAt(void* pointer, const Request& request);
  // Between these, which nest, the device is not asked or waited for and no
  // memory is released or moved.
  void BeginCapture();
  void EndCapture();

  // The freed_at_count of the latest stamped free.
  uint64_t timing_count() const;
  // With Options::timestamps: declares chunks stamped below `count` safe for
  // every request. The frontier only rises.
  void AdvanceSafeFrontier(uint64_t count);

  // Gives free memory back until the pool holds at most `target_bytes`, or none
  // can be given. Waits for streams. Returns how much it gave.
  uint64_t Trim(uint64_t target_bytes = 0);
  // Trims as needed. Fails if live buffers hold more, or under growth=fixed.
  absl::Status SetLimit(uint64_t bytes);

  Stats stats() const;
  void ResetPeaks();
  State Snapshot() const;

  // While there is an observer, threads take turns. Remove it before it dies.
  void AddObserver(Observer* observer);
  void RemoveObserver(Observer* observer);
  // The watcher replaces any other, and first hears of what is held already.
  void WatchMemory(MemoryWatcher watcher);

  // As given at creation, with `limit`, `growth` and `shards` filled in, and
  // `page_size` if paged.
  const Options& options() const;
  bool host_accessible() const;

 private:
  friend internal::Engine& internal::EngineOf(Allocator&);
  std::unique_ptr<internal::Engine> engine_;
};

namespace internal {
// CreateAllocator() without BFC_CONF, dump_on_failure and record, which need
// the layers below this one.
absl::StatusOr<std::unique_ptr<Allocator>> NewAllocator(const Options& options,
                                                        Hooks hooks = {});
}  // namespace internal
}  // namespace bfc

#endif  // BFC_ALLOCATOR_ALLOCATOR_H_
