#include <bfc/bfc.hpp>
#include <iostream>
#include <vector>

int main() {
  const bfc::c::Allocator allocator("limit=16MiB");
  bfc::c::MemoryResource resource(allocator);
  const std::pmr::vector<char> buffer(1000, &resource);
  std::cout << allocator.stats().bytes_in_use << " bytes in use\n";
}
