// An allocator knows only its own device's streams. So a block that a stream of
// another device uses is said to be used by a relay: a local stream, which at
// the free is made to wait for the remote ones.
#ifndef BFC_GLUE_TORCH_CUDA_RELAY_H_
#define BFC_GLUE_TORCH_CUDA_RELAY_H_

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "block.h"

namespace bfc::glue {

// Not thread-safe.
class Relay {
 public:
  explicit Relay(c10::DeviceIndex device) : device_(device) {}

  // Returns the relay.
  cudaStream_t Note(void* block, c10::cuda::CUDAStream remote) {
    if (stream_ == nullptr) {
      const c10::DeviceGuard guard({c10::kCUDA, device_});
      C10_CUDA_CHECK(
          cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    }
    users_[block].insert(remote);
    return stream_;
  }

  void Free(void* block) {
    if (auto entry = users_.extract(block)) due_.merge(entry.mapped());
  }

  // For the blocks that have been freed. Not during a capture, in which an
  // event would be part of the graph.
  void Wait() {
    if (due_.empty()) return;
    for (const c10::cuda::CUDAStream& remote : std::exchange(due_, {})) {
      cudaEvent_t event = nullptr;
      c10::DeviceGuard guard(remote.device());
      C10_CUDA_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
      C10_CUDA_CHECK(cudaEventRecord(event, remote.stream()));
      guard.set_index(device_);
      C10_CUDA_CHECK(cudaStreamWaitEvent(stream_, event, 0));
      C10_CUDA_CHECK(cudaEventDestroy(event));
    }
  }

 private:
  using Streams = std::unordered_set<c10::cuda::CUDAStream>;

  const c10::DeviceIndex device_;
  cudaStream_t stream_ = nullptr;
  std::unordered_map<void*, Streams> users_;
  Streams due_;
};

}  // namespace bfc::glue

#endif  // BFC_GLUE_TORCH_CUDA_RELAY_H_
