// Options, and ParseOptions().
#ifndef BFC_ALLOCATOR_OPTIONS_H_
#define BFC_ALLOCATOR_OPTIONS_H_

#include "allocator/base/options.h"  // IWYU pragma: export

#endif  // BFC_ALLOCATOR_OPTIONS_H_
