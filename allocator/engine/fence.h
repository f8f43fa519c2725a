#ifndef BFC_ALLOCATOR_ENGINE_FENCE_H_
#define BFC_ALLOCATOR_ENGINE_FENCE_H_

#include <optional>
#include <vector>

#include "allocator/engine/heap.h"
#include "allocator/engine/shard_set.h"
#include "allocator/engine/shared_state.h"
#include "allocator/engine/stream_safety.h"

namespace bfc::internal {

// Waits for the device with no lock held, so that other threads, and the
// device's own callbacks, can go on calling the allocator.
//
//   lock all; Begin(); unlock; Wait(); lock all; Apply(); use the memory; End()
class Fence {
 public:
  Fence(SharedState& shared, ShardSet& shards)
      : shared_(shared), shards_(shards) {}
  ~Fence();
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;

  // False if there is nothing to wait for, or waiting is of no more use.
  bool Begin(const ShardSet::AllLocked&);
  void Wait();
  // Frees what the wait has shown to be safe. Does nothing before the first.
  void Apply(const ShardSet::AllLocked&);
  // Whether all that was freed before the first Begin() has been waited for.
  bool covered_all() const { return covered_all_; }
  // The destructor does this, if need be.
  void End(const ShardSet::AllLocked&);

 private:
  void CountWaiter(int change);

  SharedState& shared_;
  ShardSet& shards_;
  int rounds_ = 0;
  bool counted_ = false;
  bool finished_ = false;
  bool covered_all_ = false;
  std::vector<StreamSafety::Counts> counts_;  // By shard.
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_FENCE_H_
