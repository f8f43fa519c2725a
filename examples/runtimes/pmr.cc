// Keeps a standard container in a pool, using only libbfc.so.
#include <bfc/bfc.hpp>
#include <iostream>
#include <vector>

int main() {
  const bfc::c::Allocator allocator("limit=1MiB");
  bfc::c::MemoryResource resource(allocator);
  std::pmr::vector<float> samples(1000, &resource);
  std::cout << allocator.stats().requested_bytes << " bytes live\n";
  try {
    samples.resize(1'000'000);
  } catch (const std::bad_alloc&) {  // Its what() explains the failure.
    std::cout << "refused; still " << samples.size() << " samples\n";
  }
}
