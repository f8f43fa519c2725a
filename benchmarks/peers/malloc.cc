// A general-purpose malloc behind bfc's C ABI. The race preloads it, as its
// users do, and says here which one it is.
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "bfc/bfc.h"

#if defined(PEER_TCMALLOC)
#include <gperftools/malloc_extension_c.h>
#elif defined(PEER_MIMALLOC)
// conda-forge's build does not replace malloc by itself.
#include <mimalloc-override.h>
#elif defined(PEER_JEMALLOC)
#include <jemalloc/jemalloc.h>
#else
#include <malloc.h>
#endif

namespace {

// By the malloc's own account.
struct Usage {
  size_t held = 0;  // From the system.
  size_t in_use = 0;
};

Usage CurrentUsage() {
  Usage usage;
#if defined(PEER_TCMALLOC)
  MallocExtension_GetNumericProperty("generic.heap_size", &usage.held);
  MallocExtension_GetNumericProperty("generic.current_allocated_bytes",
                                     &usage.in_use);
#elif defined(PEER_MIMALLOC)
  // The worker's own memory comes from glibc, so none is in use at the start.
  mi_process_info(nullptr, nullptr, nullptr, nullptr, nullptr, &usage.held,
                  nullptr, nullptr);
#elif defined(PEER_JEMALLOC)
  uint64_t epoch = 1;
  size_t size = sizeof(size_t);
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof(epoch));
  mallctl("stats.mapped", &usage.held, &size, nullptr, 0);
  mallctl("stats.allocated", &usage.in_use, &size, nullptr, 0);
#else
  const struct mallinfo2 info = mallinfo2();
  usage = {info.arena + info.hblkhd, info.uordblks + info.hblkhd};
#endif
  return usage;
}

}  // namespace

struct bfc_allocator {
  size_t workers_own_bytes = CurrentUsage().in_use;
};

bfc_allocator* bfc_create(const char* /*options*/, char* /*error*/,
                          size_t /*error_size*/) {
  return new bfc_allocator;
}

void bfc_destroy(bfc_allocator* allocator) { delete allocator; }

void* bfc_allocate(bfc_allocator* /*allocator*/, size_t bytes,
                   size_t alignment) {
  if (alignment <= alignof(max_align_t)) return malloc(bytes);
  void* pointer = nullptr;
  return posix_memalign(&pointer, alignment, bytes) == 0 ? pointer : nullptr;
}

int bfc_deallocate(bfc_allocator* /*allocator*/, void* pointer) {
  free(pointer);
  return BFC_OK;
}

int bfc_get_stats(bfc_allocator* allocator, bfc_stats* stats) {
  stats->pool_bytes = CurrentUsage().held - allocator->workers_own_bytes;
  return BFC_OK;
}
