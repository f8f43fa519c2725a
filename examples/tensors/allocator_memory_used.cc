// Accounts for an operator whose output outlives it.
#include <iostream>
#include <memory>
#include <utility>

#include "adapters/create.h"
#include "proto/memory_log.pb.h"
#include "tensor/accounting.h"
#include "tensor/tensor_buffer.h"

int main() {
  const std::shared_ptr allocator = bfc::CreateAllocator().value();
  const auto allocate = [&](int64_t floats) {
    const auto row = bfc::MemoryDescriptor::Native({floats}, "x").value();
    return bfc::TensorBuffer::Allocate(allocator, row).value();
  };
  bfc::Accountant accountant(*allocator);
  const auto weights = allocate(4096);

  const auto [output, account] = [&] {
    const bfc::AccountingScope scope(accountant, "conv1", /*step_id=*/7);
    const auto scratch = allocate(1024);
    return std::pair(allocate(256), scope.account());
  }();

  const bfc::AllocatorMemoryUsed used = account.MemoryUsed();
  std::cout << "total " << used.total_bytes() << ", peak " << used.peak_bytes()
            << ", live " << used.live_bytes() << ", whole allocator "
            << used.allocator_bytes_in_use() << "\nrecords:";
  for (const bfc::AllocationRecord& record : used.allocation_records()) {
    std::cout << ' ' << record.alloc_bytes();
  }
  std::cout << '\n';
}
