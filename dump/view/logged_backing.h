#ifndef BFC_DUMP_VIEW_LOGGED_BACKING_H_
#define BFC_DUMP_VIEW_LOGGED_BACKING_H_

#include <memory>

#include "allocator/backing/backing.h"
#include "dump/view/pool_log.h"

namespace bfc::view {

// Passes every call on to `backing`, and tells `log`, which must outlive it.
std::unique_ptr<Backing> NewLoggedBacking(std::unique_ptr<Backing> backing,
                                          PoolLog& log);

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_LOGGED_BACKING_H_
