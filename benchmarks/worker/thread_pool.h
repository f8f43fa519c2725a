// A server's thread pool: seven workers, of which two at a time serve a
// request. A request takes 40 buffers of up to 7.3 MiB, with 50 small and
// short-lived ones before each, and frees them itself.
#ifndef BFC_BENCHMARKS_WORKER_THREAD_POOL_H_
#define BFC_BENCHMARKS_WORKER_THREAD_POOL_H_

#include <cstdint>

#include "timing/callers.h"

namespace bfc::internal {

struct Service {
  uint64_t peak_live_bytes = 0;
  uint64_t failed_calls = 0;
};

// With `write`, every page of a buffer is written, as on the host.
Service ServeRequests(const Caller& caller, int requests_each, bool write);

}  // namespace bfc::internal

#endif  // BFC_BENCHMARKS_WORKER_THREAD_POOL_H_
