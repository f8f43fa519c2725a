// The C++ API: allocate, look, run out of memory, and give back.
#include <iostream>

#include "adapters/create.h"
#include "allocator/allocator.h"
#include "allocator/op_scope.h"

int main() {
  auto created = bfc::CreateAllocator("limit=8MiB,name=example");
  if (!created.ok()) return 1;
  bfc::Allocator& allocator = **created;

  const bfc::OpScope scope("conv2d", /*step_id=*/1);
  absl::StatusOr<void*> buffer = allocator.Allocate(6'000'000, 64);
  if (!buffer.ok()) return 1;
  std::cout << allocator.Find(*buffer)->allocated_bytes << " bytes in use\n";

  std::cout << allocator.Allocate(4'000'000).status().message() << '\n';

  if (!allocator.Deallocate(*buffer).ok()) return 1;
  std::cout << allocator.Trim() << " bytes given back\n";
}
