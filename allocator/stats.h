// Stats.
#ifndef BFC_ALLOCATOR_STATS_H_
#define BFC_ALLOCATOR_STATS_H_

#include "allocator/base/stats.h"  // IWYU pragma: export

#endif  // BFC_ALLOCATOR_STATS_H_
