#include <iostream>

#include "adapters/create.h"

int main() {
  const auto allocator = bfc::CreateAllocator("limit=16MiB").value();
  allocator->Allocate(1000).value();
  std::cout << allocator->stats().bytes_in_use << " bytes in use\n";
}
