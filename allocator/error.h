// Error, ErrorOf() and MakeError().
#ifndef BFC_ALLOCATOR_ERROR_H_
#define BFC_ALLOCATOR_ERROR_H_

#include "allocator/base/error.h"  // IWYU pragma: export

#endif  // BFC_ALLOCATOR_ERROR_H_
