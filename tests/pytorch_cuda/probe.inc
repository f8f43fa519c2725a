// Calls of PyTorch's CUDA allocator that only C++ makes: cuDNN's and NCCL's.
// The tests compile it against the PyTorch that they run.
#include <c10/cuda/CUDACachingAllocator.h>

#include <cstddef>
#include <cstdint>

namespace caching = c10::cuda::CUDACachingAllocator;

extern "C" {

void cache_info(int device, size_t* largest) {
  caching::cacheInfo(device, largest);
}

// Adds up the bytes of each action in `totals`.
void attach_tracker(int64_t* totals) {
  caching::attachAllocatorTraceTracker([=](const caching::TraceEntry& entry) {
    totals[entry.action_] += entry.size_;
  });
}

// For a MemPool with a source of its own.
void* own_alloc(size_t bytes, int, void*) {
  void* pointer = nullptr;
  cudaMalloc(&pointer, bytes);
  return pointer;
}
void own_free(void* pointer, size_t, int, void*) { cudaFree(pointer); }
}
