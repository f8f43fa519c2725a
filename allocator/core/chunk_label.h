#ifndef BFC_ALLOCATOR_CORE_CHUNK_LABEL_H_
#define BFC_ALLOCATOR_CORE_CHUNK_LABEL_H_

#include <cstdint>

namespace bfc::internal {

// Who a chunk was allocated for.
struct ChunkLabel {
  uint32_t op_name = 0;  // Interned.
  uint64_t step_id = 0;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_CORE_CHUNK_LABEL_H_
