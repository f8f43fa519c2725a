#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_MEMORY_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_context.h"
#include "allocator/backing/cuda/cuda_driver.h"

namespace bfc::internal::cuda {

// A device's regions and pages. A page, or a block of them, is one physical
// allocation, which Move() maps elsewhere.
//
// Kernels may still be using a buffer that was freed with no stream, so memory
// is taken away only once the device is idle, as cuMemFree does. A clean-up
// that the driver refuses is kept, and tried again before more is taken.
class DeviceMemory final : public Pager {
 public:
  DeviceMemory(const PrimaryContext& context,
               const AllocationProperties& properties, size_t granularity)
      : context_(context), properties_(properties), granularity_(granularity) {}
  ~DeviceMemory() override { CleanUp(); }

  std::optional<uintptr_t> AcquireRegion(size_t bytes);
  void ReleaseRegion(uintptr_t address);

  size_t granularity() const override { return granularity_; }
  std::optional<uintptr_t> Reserve(size_t bytes, size_t page_size) override;
  void Unreserve(uintptr_t address, size_t bytes) override;
  bool Commit(uintptr_t address, size_t bytes) override;
  void Release(uintptr_t address, size_t bytes) override;
  bool Move(uintptr_t from, uintptr_t to, size_t bytes) override;
  size_t largest_block() const override { return kGpuBlockBytes; }
  bool CommitBlocks(uintptr_t address, size_t bytes,
                    size_t block_bytes) override;

  // Runs the queue of clean-ups in order. False if something is left in it.
  bool CleanUp();

 private:
  struct Block {
    MemoryHandle handle = 0;
    size_t bytes = 0;
  };

  std::vector<Block> BlocksAt(uintptr_t address, size_t bytes) const;
  // Maps all of `blocks` in a row and makes them accessible, or none.
  bool Map(std::span<const Block> blocks, uintptr_t address);
  void QueueUnmap(uintptr_t address, size_t bytes);
  void QueueRelease(std::span<const Block> blocks);

  const PrimaryContext& context_;
  const AllocationProperties properties_;
  const size_t granularity_;
  std::map<uintptr_t, size_t> page_size_by_range_;
  std::map<uintptr_t, Block> mapped_;
  std::deque<std::function<Result(const Driver&)>> clean_ups_;
};

}  // namespace bfc::internal::cuda

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_MEMORY_H_
