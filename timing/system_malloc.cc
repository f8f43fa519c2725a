#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "bfc/bfc.h"
#include "timing/library.h"

namespace bfc::internal {
namespace {

// The process's heap is not empty, so a handle remembers how it began.
struct Usage {
  int64_t held = 0;
  int64_t in_use = 0;
};

// glibc's struct mallinfo2, which the oldest supported headers lack.
struct HeapInfo {
  size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks,
      fordblks, keepcost;
};

Usage CurrentUsage() {
  static const auto read_info =
      reinterpret_cast<HeapInfo (*)()>(dlsym(RTLD_DEFAULT, "mallinfo2"));
  if (read_info == nullptr) return {};  // Before glibc 2.33.
  const HeapInfo info = read_info();
  return {static_cast<int64_t>(info.arena + info.hblkhd),
          static_cast<int64_t>(info.uordblks + info.hblkhd)};
}

bfc_allocator* Create(const char* /*options*/, char* /*error*/,
                      size_t /*size*/) {
  return reinterpret_cast<bfc_allocator*>(new Usage(CurrentUsage()));
}

void Destroy(bfc_allocator* handle) { delete reinterpret_cast<Usage*>(handle); }

void* Allocate(bfc_allocator* /*handle*/, size_t bytes, size_t alignment) {
  return alignment <= alignof(max_align_t) ? malloc(bytes)
                                           : memalign(alignment, bytes);
}

int Deallocate(bfc_allocator* /*handle*/, void* pointer) {
  free(pointer);
  return BFC_OK;
}

int GetStats(bfc_allocator* handle, bfc_stats* stats) {
  const Usage& start = *reinterpret_cast<const Usage*>(handle);
  const Usage now = CurrentUsage();
  // A small trace may fit in what the heap had free, and grow it by nothing.
  const int64_t grown =
      std::max(now.held - start.held, now.in_use - start.in_use);
  if (grown <= 0)
    return BFC_OTHER_ERROR;  // As when another malloc is preloaded.
  stats->pool_bytes = grown;
  return BFC_OK;
}

}  // namespace

Library SystemMalloc() {
  return {Create, Destroy, Allocate, Deallocate, GetStats};
}

}  // namespace bfc::internal
