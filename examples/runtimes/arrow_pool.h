// An arrow::MemoryPool over bfc. benchmarks/arrow/run builds it and races it.
#ifndef BFC_EXAMPLES_RUNTIMES_ARROW_POOL_H_
#define BFC_EXAMPLES_RUNTIMES_ARROW_POOL_H_

#include <algorithm>
#include <cstdint>
#include <string>

#include "arrow/memory_pool.h"
#include "arrow/status.h"
#include "bfc/bfc.h"
#include "bfc/bfc.hpp"

class BfcPool final : public arrow::MemoryPool {
 public:
  // Buffers that double leave large holes, which the other pools give back too.
  explicit BfcPool(const std::string& options = "keep_free=8MiB")
      : allocator_(options) {}

  using arrow::MemoryPool::Allocate;
  using arrow::MemoryPool::Free;
  using arrow::MemoryPool::Reallocate;

  arrow::Status Allocate(int64_t size, int64_t alignment,
                         uint8_t** out) override {
    *out = nullptr;
    return Reallocate(0, size, alignment, out);
  }

  // Arrow wants an address for an empty buffer too.
  arrow::Status Reallocate(int64_t old_size, int64_t size, int64_t alignment,
                           uint8_t** data) override {
    void* moved = bfc_reallocate(allocator_.get(), *data,
                                 std::max<int64_t>(size, 1), alignment);
    if (moved == nullptr) {
      const char* why = "";
      bfc_last_error(&why);
      return arrow::Status::OutOfMemory(why);
    }
    *data = static_cast<uint8_t*>(moved);
    counts_.DidReallocateBytes(old_size, size);
    return arrow::Status::OK();
  }

  void Free(uint8_t* data, int64_t size, int64_t /*alignment*/) override {
    bfc_deallocate(allocator_.get(), data);
    counts_.DidFreeBytes(size);
  }

  void ReleaseUnused() override { allocator_.Trim(); }

  int64_t bytes_allocated() const override { return counts_.bytes_allocated(); }
  int64_t max_memory() const override { return counts_.max_memory(); }
  int64_t total_bytes_allocated() const override {
    return counts_.total_bytes_allocated();
  }
  int64_t num_allocations() const override { return counts_.num_allocations(); }
  std::string backend_name() const override { return "bfc"; }

 private:
  bfc::c::Allocator allocator_;
  arrow::internal::MemoryPoolStats counts_;
};

#endif  // BFC_EXAMPLES_RUNTIMES_ARROW_POOL_H_
