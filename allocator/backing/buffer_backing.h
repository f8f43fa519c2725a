#ifndef BFC_ALLOCATOR_BACKING_BUFFER_BACKING_H_
#define BFC_ALLOCATOR_BACKING_BUFFER_BACKING_H_

#include <cstddef>
#include <memory>

#include "allocator/backing/backing.h"

namespace bfc {

// Serves fixed and regions growth from a buffer that the caller owns, and that
// outlives the allocator. Only its 256-byte-aligned part is used. The backing
// never touches the buffer, which may be a device's.
std::unique_ptr<Backing> NewBufferBacking(void* data, size_t bytes,
                                          bool host_accessible = true);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BACKING_BUFFER_BACKING_H_
