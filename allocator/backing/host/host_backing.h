#ifndef BFC_ALLOCATOR_BACKING_HOST_HOST_BACKING_H_
#define BFC_ALLOCATOR_BACKING_HOST_HOST_BACKING_H_

#include <memory>

#include "allocator/backing/backing.h"

namespace bfc {

// The machine's memory, for every growth. Its capacity is the machine's size,
// or the container's limit if that is lower.
//
// With `within_available`, it gives no more than could be written to at the
// time; without, the kernel may promise more and kill the process later.
std::unique_ptr<Backing> NewHostBacking(bool within_available = false);

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BACKING_HOST_HOST_BACKING_H_
