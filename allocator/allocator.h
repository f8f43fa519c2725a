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
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"

namespace bfc {
namespace internal {
class Engine;
}

// The parts of a configuration that cannot be written as text. The callbacks
// run with no lock held, so they may call the allocator.
struct Hooks {
  // Replaces Options::backing.
  std::unique_ptr<Backing> backing;
  // Called when `bytes` do not fit. Return true after freeing something, and
  // the request is tried again.
  std::function<bool(size_t bytes)> on_pressure;
  // Called with the state at which a request finally failed.
  std::function<void(const State&)> on_failure;
};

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

  // A buffer freed on a stream serves that stream again at once, and others
  // once the work queued before the free has finished.
  absl::Status DeallocateOnStream(void* pointer, Stream stream);
  // Notes that `stream` uses the buffer too, so its reuse waits for both.
  absl::Status RecordStream(void* pointer, Stream stream);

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

  // As given at creation, with `limit`, `growth` and `shards` filled in, and
  // `page_size` if paged.
  const Options& options() const;
  bool host_accessible() const;

 private:
  friend class internal::Engine;
  std::unique_ptr<internal::Engine> engine_;
};

namespace internal {
// CreateAllocator() without BFC_CONF and dump_on_failure, which need the layers
// below this one.
absl::StatusOr<std::unique_ptr<Allocator>> NewAllocator(const Options& options,
                                                        Hooks hooks = {});
}  // namespace internal
}  // namespace bfc

#endif  // BFC_ALLOCATOR_ALLOCATOR_H_
