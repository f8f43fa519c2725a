#ifndef BFC_ALLOCATOR_BACKING_HOST_HOST_BACKING_H_
#define BFC_ALLOCATOR_BACKING_HOST_HOST_BACKING_H_

#include <memory>

#include "allocator/backing/backing.h"

namespace bfc {

// The machine's memory, for every growth. Its capacity is the machine's size,
// or the container's limit if that is lower.
std::unique_ptr<Backing> NewHostBacking();

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BACKING_HOST_HOST_BACKING_H_
