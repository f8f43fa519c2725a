// PyTorch's names for one device's private pools, the references to them, and
// which requests go to which. What a pool promises is the allocator's affair.
#ifndef BFC_GLUE_TORCH_CUDA_POOLS_H_
#define BFC_GLUE_TORCH_CUDA_POOLS_H_

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "block.h"

namespace bfc::glue {

// Not thread-safe, but for has_routes().
class Pools {
 public:
  // For a pool that is left to PyTorch's own allocator.
  static constexpr bfc_pool kForeign = ~bfc_pool{0};

  struct Pool {
    bfc_pool handle = kForeign;
    int references = 0;
    bool lends_at_failure = false;
    bool has_graph = false;
  };

  Pool* Find(const PoolId& id) {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : &found->second;
  }

  Pool& At(const PoolId& id) {
    Pool* const pool = Find(id);
    TORCH_CHECK(pool != nullptr, "bfc: there is no memory pool (", id.first,
                ", ", id.second, ")");
    return *pool;
  }

  // A new pool is made in `allocator`, or is foreign if that is null.
  void Reference(const PoolId& id, bfc_allocator* allocator) {
    if (Find(id) == nullptr) {
      bfc_pool handle = kForeign;
      if (allocator != nullptr) {
        Check(bfc_create_pool(allocator, &handle) == BFC_OK);
        labels_[handle] = {id};
      }
      by_id_[id].handle = handle;
    }
    ++At(id).references;
  }

  void Release(const PoolId& id, bfc_allocator* allocator) {
    Pool& pool = At(id);
    if (--pool.references > 0) return;
    const bfc_pool handle = pool.handle;
    by_id_.erase(id);
    if (handle == kForeign) return;
    Check(bfc_release_pool(allocator, handle) == BFC_OK);
  }

  bool IsRouted(const PoolId& id) const {
    return std::ranges::count(routes_, id, &Route::id) > 0;
  }

  void BeginRoute(const PoolId& id, std::function<bool(cudaStream_t)> filter) {
    routes_.push_back({id, At(id).handle, std::move(filter)});
    has_routes_ = true;
  }

  void EndRoute(const PoolId& id) {
    std::erase_if(routes_, [&](const Route& route) { return route.id == id; });
    has_routes_ = !routes_.empty();
  }

  bool has_routes() const { return has_routes_; }

  // The newest route that takes the request wins. A filter may look at the
  // calling thread.
  bfc_pool Choose(cudaStream_t stream) {
    for (auto route = routes_.rbegin(); route != routes_.rend(); ++route) {
      if (!route->filter(stream)) continue;
      const auto label = labels_.find(route->handle);
      if (label != labels_.end() && !label->second.stream) {
        label->second.stream = stream;
      }
      return route->handle;
    }
    return kCommonPool;
  }

  bool HasGraphs() const {
    return std::ranges::any_of(
        by_id_, [](const auto& entry) { return entry.second.has_graph; });
  }

  std::vector<bfc_pool> Lenders() const {
    std::vector<bfc_pool> lenders;
    for (const auto& [id, pool] : by_id_) {
      if (pool.lends_at_failure) lenders.push_back(pool.handle);
    }
    return lenders;
  }

  PoolId IdOf(bfc_pool pool) const { return LabelOf(pool).id; }
  // A snapshot wants one stream for each segment, though bfc lends memory
  // between streams: it gets the first that used the pool.
  cudaStream_t StreamOf(bfc_pool pool) const {
    return LabelOf(pool).stream.value_or(nullptr);
  }

 private:
  struct Route {
    PoolId id;
    bfc_pool handle;
    std::function<bool(cudaStream_t)> filter;
  };
  struct Label {
    PoolId id = {0, 0};
    std::optional<cudaStream_t> stream;
  };

  Label LabelOf(bfc_pool pool) const {
    const auto found = labels_.find(pool);
    return found == labels_.end() ? Label{} : found->second;
  }

  std::map<PoolId, Pool> by_id_;
  std::map<bfc_pool, Label> labels_;  // They last: tensors outlive their pool.
  std::vector<Route> routes_;
  std::atomic<bool> has_routes_ = false;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_POOLS_H_
