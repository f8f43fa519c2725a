#ifndef BFC_ALLOCATOR_ENGINE_PYTORCH_WAITS_H_
#define BFC_ALLOCATOR_ENGINE_PYTORCH_WAITS_H_

#include <algorithm>
#include <list>
#include <map>
#include <vector>

#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/growth/supply.h"
#include "allocator/policy/pytorch_cache.h"
#include "allocator/streams/device.h"

namespace bfc::internal {

// Under policy=pytorch, the blocks that other streams than their own have used.
// As in PyTorch, each such stream gets an event at the free, or after the
// capture if there is one. Not thread-safe.
class PyTorchWaits {
 public:
  using Block = PyTorchCache::Block;

  PyTorchWaits(PyTorchCache& cache, Device& device, Supply& supply)
      : cache_(cache), device_(device), supply_(supply) {}

  // Of a live block. Throws std::bad_alloc; the block then stays live.
  void AddUser(Block block, Stream stream);
  void Free(Block block) noexcept;
  bool IsShared(Address address) const { return live_.contains(address); }

  // These recycle the blocks whose streams are done; the second waits for them.
  // During a capture they do nothing.
  void Poll() {
    if (!freed_.empty()) Settle(/*wait=*/false);
  }
  void Drain() { Settle(/*wait=*/true); }

  Bytes pending_bytes() const { return pending_bytes_; }
  Bytes LargestPending() const {
    Bytes largest{};
    for (const Shared& shared : freed_)
      largest = std::max(largest, shared.block.chunk().size);
    return largest;
  }

 private:
  struct User {
    Stream stream{};
    SharedEvent event;  // Null until it could be recorded.
  };
  struct Shared {
    Block block;
    std::vector<User> users;
  };

  void Settle(bool wait);
  bool IsDone(User& user, bool wait);

  PyTorchCache& cache_;
  Device& device_;
  Supply& supply_;
  // A list of one, so that a free moves it without allocating.
  std::map<Address, std::list<Shared>> live_;
  std::list<Shared> freed_;
  Bytes pending_bytes_{};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_PYTORCH_WAITS_H_
