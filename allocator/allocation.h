// Request, Allocation and Observer.
#ifndef BFC_ALLOCATOR_ALLOCATION_H_
#define BFC_ALLOCATOR_ALLOCATION_H_

#include "allocator/backing/backing.h"  // IWYU pragma: export
#include "allocator/base/allocation.h"  // IWYU pragma: export
#include "allocator/op_scope.h"         // IWYU pragma: export

#endif  // BFC_ALLOCATOR_ALLOCATION_H_
