// The least that a peer exports. It refuses buffers over 1 MiB.
#include <cstddef>
#include <cstdlib>

#include "bfc/bfc.h"

struct bfc_allocator {};

bfc_allocator* bfc_create(const char* /*options*/, char* /*error*/,
                          size_t /*error_size*/) {
  return new bfc_allocator;
}

void bfc_destroy(bfc_allocator* allocator) { delete allocator; }

void* bfc_allocate(bfc_allocator* /*allocator*/, size_t bytes,
                   size_t /*alignment*/) {
  return bytes <= size_t{1} << 20 ? malloc(bytes) : nullptr;
}

int bfc_deallocate(bfc_allocator* /*allocator*/, void* pointer) {
  free(pointer);
  return BFC_OK;
}
