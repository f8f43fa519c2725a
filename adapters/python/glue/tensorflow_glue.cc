// The part of bfc that needs TensorFlow's C++ interface. It ships as source,
// and bfc/tensorflow.py compiles it against the user's own TensorFlow, in that
// TensorFlow's dialect of C++.
#include <bfc/bfc.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <sstream>
#include <string>

#include "tensorflow/core/common_runtime/process_state.h"
#include "tensorflow/core/framework/allocator_registry.h"
#include "tsl/profiler/lib/scoped_memory_debug_annotation.h"

namespace {

using tsl::profiler::MemoryDebugAnnotation;

// TensorFlow's own step ids are random, and every eager operation and every
// element of a dataset has one. So the Python side counts steps instead.
std::atomic<uint64_t> current_step = 0;

class PoolAllocator final : public tsl::Allocator {
 public:
  void Use(bfc_allocator* allocator) { newest_ = new Pool{allocator, newest_}; }

  std::string Name() override { return "bfc"; }

  tsl::AllocatorMemoryType GetMemoryType() const override {
    return tsl::AllocatorMemoryType::kHostPageable;
  }

  void* AllocateRaw(size_t alignment, size_t bytes) override {
    const MemoryDebugAnnotation& origin =
        tsl::profiler::ScopedMemoryDebugAnnotation::CurrentAnnotation();
    const uint64_t step = current_step;
    bfc_set_scope(origin.pending_op_name, step);
    // Like malloc, TensorFlow's own allocator gives an address for no bytes.
    void* data = bfc_allocate(pool(), std::max<size_t>(bytes, 1), alignment);
    bfc_set_scope(nullptr, step);
    if (data == nullptr) Explain(origin, bytes, step);
    return data;
  }

  void DeallocateRaw(void* data) override {
    for (const Pool* pool = newest_; pool != nullptr; pool = pool->older) {
      if (bfc_deallocate(pool->allocator, data) != BFC_FOREIGN_POINTER) return;
    }
  }

  std::optional<tsl::AllocatorStats> GetStats() override {
    const bfc_stats ours = Stats();
    tsl::AllocatorStats stats;
    stats.num_allocs = ours.allocations;
    stats.bytes_in_use = ours.bytes_in_use;
    stats.peak_bytes_in_use = ours.peak_bytes_in_use;
    stats.largest_alloc_size = ours.largest_alloc_size;
    stats.bytes_limit = ours.limit_bytes;
    stats.largest_free_block_bytes = ours.largest_free_bytes;
    stats.pool_bytes = ours.pool_bytes;
    stats.peak_pool_bytes = ours.peak_pool_bytes;
    return stats;
  }

  bool ClearStats() override {
    bfc_reset_peaks(pool());
    return true;
  }

 private:
  // None is ever removed: TensorFlow frees on any thread, until the very end.
  struct Pool {
    bfc_allocator* allocator;
    const Pool* older;
  };

  bfc_allocator* pool() const { return newest_.load()->allocator; }

  bfc_stats Stats() const {
    bfc_stats stats{};
    stats.struct_size = sizeof(stats);
    bfc_get_stats(pool(), &stats);
    return stats;
  }

  // ResourceExhaustedError has no room for the allocator's words. Of the
  // operators of one run that fail side by side, only the first is reported.
  void Explain(const MemoryDebugAnnotation& origin, size_t bytes,
               uint64_t step) {
    const int64_t run = origin.pending_step_id;
    if (last_failed_run_.exchange(run) == run && run != 0) return;
    const char* explanation = "";
    const int error = bfc_last_error(&explanation);
    std::ostringstream text;
    text << "bfc: " << explanation;
    if (error == BFC_OUT_OF_MEMORY) {
      // For `bfc analyze`, should this line be all that is kept.
      const bfc_stats stats = Stats();
      text << " [bfc on the CPU, in bytes: request="
           << (bytes + 255) / 256 * 256 << " in_use=" << stats.bytes_in_use
           << " pool=" << stats.pool_bytes
           << " largest_free=" << stats.largest_free_bytes
           << " limit=" << stats.limit_bytes << " page=" << stats.page_size
           << "]";
    }
    text << "\nbfc: the request, in step " << step << ", came from ";
    if (origin.pending_op_name != nullptr) {
      text << "TensorFlow's operator " << origin.pending_op_name << "\n";
    } else {
      text << "no operator. If it was for a conversion such as tf.constant, "
              "TensorFlow now crashes, as it does at its own limit\n";
    }
    std::fputs(text.str().c_str(), stderr);
  }

  std::atomic<const Pool*> newest_ = nullptr;
  std::atomic<int64_t> last_failed_run_ = 0;
};

class Factory final : public tsl::AllocatorFactory {
 public:
  explicit Factory(tsl::Allocator* allocator) : allocator_(allocator) {}

  tsl::Allocator* CreateAllocator() override { return allocator_; }
  // TensorFlow makes its own, and never asks the registry for one.
  tsl::SubAllocator* CreateSubAllocator(int /*numa_node*/) override {
    return nullptr;
  }

 private:
  tsl::Allocator* allocator_;
};

// Registering after the first tensor aborts the process, and the flag that
// would tell is private. An explicit instantiation may name it all the same.
using Registry = tsl::AllocatorFactoryRegistry;
bool IsClosed(const Registry& registry);
template <bool Registry::* flag>
struct ReadsFlag {
  friend bool IsClosed(const Registry& registry) { return registry.*flag; }
};
template struct ReadsFlag<&Registry::first_alloc_made_>;

}  // namespace

extern "C" BFC_EXPORT void bfc_glue_end_step() { ++current_step; }

// Returns whether TensorFlow's CPU tensors now come from `allocator`, which has
// to last for good either way.
extern "C" BFC_EXPORT int bfc_glue_back_tensorflow(bfc_allocator* allocator) {
  static auto* const ours = new PoolAllocator;
  ours->Use(allocator);
  static const bool kInCharge = [] {
    Registry& registry = *Registry::singleton();
    if (IsClosed(registry)) return false;
    // The highest priority wins, and a tie would lose without a word.
    registry.Register(__FILE__, __LINE__, "bfc", INT_MAX, new Factory(ours));
    // This settles the choice, whatever the environment says later.
    return tensorflow::ProcessState::singleton()->GetCPUAllocator(0) == ours;
  }();
  return kInCharge;
}
