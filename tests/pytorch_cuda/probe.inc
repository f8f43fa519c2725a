// Calls of PyTorch's CUDA allocator that only C++ makes: cuDNN's and NCCL's.
// The tests compile it against the PyTorch that they run.
#include <c10/cuda/CUDACachingAllocator.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <random>
#include <set>
#include <thread>
#include <vector>

namespace caching = c10::cuda::CUDACachingAllocator;

namespace {

constexpr size_t kMiB = 1 << 20;
std::set<size_t> registered_mibs;

// Swaps its blocks with the other threads', so each frees what others made.
void Work(int thread, std::array<std::atomic<void*>, 16>& shelf) {
  std::minstd_rand random(thread + 1);
  c10::cuda::set_device(thread / 3);
  if (thread == 2) setCurrentCUDAStream(c10::cuda::getStreamFromPool());
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool(false, 0);
  for (int round = 1; round <= 1000; ++round) {
    c10::DataPtr data = caching::get()->allocate(1 + random() % (2 * kMiB));
    if (round % 50 == 0) caching::recordStream(data, side);
    caching::raw_delete(
        shelf[random() % shelf.size()].exchange(data.release_context()));
    if (round % 100 == 0) caching::getDeviceStats(0);
    if (round % 300 == 0) caching::resetPeakStats(0);
    if (round % 400 == 0) caching::snapshot();
    if (round % 450 == 0) caching::emptyCache();
  }
}

}  // namespace

extern "C" {

// Three threads on one device and a fourth on another, with no lock of
// Python's to keep them apart.
void work_in_threads() {
  std::array<std::atomic<void*>, 16> shelf = {};
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back(Work, thread, std::ref(shelf));
  }
  threads.clear();
  for (void* pointer : shelf) caching::raw_delete(pointer);
}

void follow_segments() {
  using Entry = caching::TraceEntry;
  caching::attachAllocatorTraceTracker([](const Entry& entry) {
    for (size_t at = entry.addr_; at < entry.addr_ + entry.size_; at += kMiB) {
      if (entry.action_ == Entry::SEGMENT_ALLOC ||
          entry.action_ == Entry::SEGMENT_MAP) {
        registered_mibs.insert(at / kMiB);
      } else if (entry.action_ == Entry::SEGMENT_FREE ||
                 entry.action_ == Entry::SEGMENT_UNMAP) {
        registered_mibs.erase(at / kMiB);
      }
    }
  });
}

int is_registered(size_t address, size_t bytes) {
  for (size_t at = address; at < address + bytes; at += kMiB) {
    if (!registered_mibs.contains(at / kMiB)) return 0;
  }
  return 1;
}

void count_registered(size_t* bytes) { *bytes = registered_mibs.size() * kMiB; }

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
