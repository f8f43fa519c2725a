// PyTorch's own CUDA caching allocator behind bfc's C ABI. The race runs it on
// a stand-in for the driver.
#include <c10/cuda/CUDACachingAllocator.h>

#include <cstddef>

#include "bfc/bfc.h"

namespace caching = c10::cuda::CUDACachingAllocator;

// PyTorch has one allocator in a process.
struct bfc_allocator {};

bfc_allocator* bfc_create(const char* /*options*/, char* /*error*/,
                          size_t /*error_size*/) {
  caching::init(1);
  caching::resetPeakStats(0);
  return new bfc_allocator;
}

void bfc_destroy(bfc_allocator* allocator) {
  caching::emptyCache();
  delete allocator;
}

void* bfc_allocate_on_stream(bfc_allocator* /*allocator*/, size_t bytes,
                             size_t /*alignment*/, void* stream) {
  try {
    return caching::raw_alloc_with_stream(bytes,
                                          static_cast<cudaStream_t>(stream));
  } catch (const c10::OutOfMemoryError&) {
    return nullptr;
  }
}

void* bfc_allocate(bfc_allocator* allocator, size_t bytes, size_t alignment) {
  return bfc_allocate_on_stream(allocator, bytes, alignment, nullptr);
}

int bfc_deallocate(bfc_allocator* /*allocator*/, void* pointer) {
  caching::raw_delete(pointer);
  return BFC_OK;
}

int bfc_get_stats(bfc_allocator* /*allocator*/, bfc_stats* stats) {
  stats->peak_pool_bytes = caching::getDeviceStats(0).reserved_bytes[0].peak;
  return BFC_OK;
}
