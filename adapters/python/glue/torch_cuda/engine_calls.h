// What the CUDA glue asks of an allocator beyond bfc.h. The package ships both
// sides, so these calls are private, and native/tensor_calls.cc has them.
#ifndef BFC_GLUE_TORCH_CUDA_ENGINE_CALLS_H_
#define BFC_GLUE_TORCH_CUDA_ENGINE_CALLS_H_

#include <bfc/bfc.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace bfc::glue {

inline constexpr bfc_pool kCommonPool = 0;
// PyTorch's blocks start at multiples of this, and are counted in them.
inline constexpr size_t kBlockUnit = 512;
inline constexpr size_t kLargestSmallBlock = 1 << 20;

// A buffer or, where it is said to be held or released, a stretch of the pool.
struct Block {
  void* address = nullptr;
  size_t requested_bytes = 0;
  void* stream = nullptr;
  bfc_pool pool = kCommonPool;
  uint64_t id = 0;
  bool shared = false;  // Other streams use it, so its free has to wait.

  size_t bytes() const {
    return requested_bytes > SIZE_MAX - kBlockUnit
               ? requested_bytes
               : (requested_bytes + kBlockUnit - 1) / kBlockUnit * kBlockUnit;
  }
};

// A block is live, then waits for other streams if it must, then has settled.
// It is active until it has.
enum class BlockState : uint8_t { kLive, kWaiting, kSettled };

// bfc has no pool for small blocks, but counts them apart as PyTorch does.
enum SizeClass : size_t { kAll, kSmall, kLarge, kSizeClasses };
enum Measure : size_t { kBlocks, kBytes, kRequestedBytes, kMeasures };

struct Count {
  int64_t current = 0;
  int64_t peak = 0;
  int64_t allocated = 0;  // The sum of all rises.
  int64_t freed = 0;

  bool operator==(const Count&) const = default;
};

struct Counts {
  using Table = std::array<std::array<Count, kSizeClasses>, kMeasures>;
  Table live;
  Table active;
};

// One device's tensors. It lasts as long as the process.
class Tensors;

// These two run with the allocator locked, so they must not call it.
using Listener = void (*)(void* context, bfc_memory_change, const Block&);
using Visitor = void (*)(void* context, const Block&);

// Unless said otherwise, a call that fails leaves why in bfc_last_error.
extern "C" {

BFC_EXPORT bool bfc_python_is_paged(bfc_allocator*);

BFC_EXPORT Tensors* bfc_python_tensors_new();
// Once, before all but the calls that count.
BFC_EXPORT void bfc_python_tensors_attach(Tensors*, bfc_allocator*, Listener,
                                          void* context);

// The usual calls, in the common pool. They take no mutex. If they fail they
// have done nothing, and leave no error.
BFC_EXPORT void* bfc_python_tensors_try_allocate(Tensors*, size_t bytes,
                                                 void* stream);
BFC_EXPORT bool bfc_python_tensors_try_free(Tensors*, void* address);

// At the request's address, if it has one. Only a last try counts as a failure
// of the allocator's, with a dump.
BFC_EXPORT void* bfc_python_tensors_allocate(Tensors*, const Block& request,
                                             bool last_try);
// False, with no error, if no live block of this device starts at `address`.
BFC_EXPORT bool bfc_python_tensors_find(Tensors*, const void* address, Block&);
// Of a block that was just found.
BFC_EXPORT bool bfc_python_tensors_free(Tensors*, const Block&);
// Settles the blocks whose streams have finished with them.
BFC_EXPORT void bfc_python_tensors_poll(Tensors*);

// In no order.
BFC_EXPORT void bfc_python_tensors_walk_held(Tensors*, Visitor, void* context);
BFC_EXPORT void bfc_python_tensors_walk(Tensors*, BlockState, Visitor,
                                        void* context);

// Counts a block of another allocator's, which has reached `state`.
BFC_EXPORT void bfc_python_tensors_count(Tensors*, BlockState state,
                                         size_t requested_bytes);
BFC_EXPORT void bfc_python_tensors_read(Tensors*, Counts&);
BFC_EXPORT void bfc_python_tensors_reset_peaks(Tensors*);
BFC_EXPORT void bfc_python_tensors_reset_totals(Tensors*);

}  // extern "C"
}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_ENGINE_CALLS_H_
