#ifndef BFC_ALLOCATOR_ENGINE_CHECKER_H_
#define BFC_ALLOCATOR_ENGINE_CHECKER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/op_name.h"
#include "allocator/base/stats.h"
#include "allocator/base/units.h"
#include "allocator/platform/mutex.h"

namespace bfc::internal {

// Options::check: each buffer lies between guard bytes in a larger chunk, and
// after its free the chunk is kept back for a while, filled with a pattern. It
// calls no engine. Thread-safe.
class Checker {
 public:
  struct Buffer {
    Address chunk{};
    Address address{};
    Bytes bytes{};
    OpLabel label;
    bool freed = false;

    Extent contents() const { return Extent::At(address, bytes); }
    Extent with_guards() const { return {chunk, address + bytes + kGranule}; }
  };

  static constexpr Bytes kMostKeptBack{64 << 20};

  // The request for the chunk.
  static Request Padded(Request request);
  // Takes the chunk for `request`, and returns the buffer in it.
  Address Admit(Address chunk, const Request& request);
  // Fails unless a live buffer begins at `address`.
  absl::StatusOr<Buffer> Find(Address address);
  // An overrun, if its guards have been written to.
  static absl::Status Inspect(const Buffer& buffer);
  // Call when its chunk has been resized.
  void Resize(const Buffer& buffer, Bytes bytes);

  // Frees a buffer, even if the result is an overrun.
  absl::Status Retire(Address address);
  // The chunk that has been kept back longest, while those are more than
  // `most`.
  std::optional<Address> TakeOldest(Bytes most);
  // The first write after a free that TakeOldest() has found since the last
  // time.
  absl::Status TakeFinding();

  // Takes the guards, and what is kept back, out of the counts.
  void Discount(Stats& stats);
  Mutex& mutex() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }

 private:
  absl::StatusOr<Buffer*> FindLocked(Address address)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::map<Address, Buffer> buffers_ ABSL_GUARDED_BY(mutex_);
  std::deque<Address> kept_ ABSL_GUARDED_BY(mutex_);
  Bytes kept_bytes_ ABSL_GUARDED_BY(mutex_){};
  Bytes live_bytes_ ABSL_GUARDED_BY(mutex_){};

  absl::Status finding_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_CHECKER_H_
