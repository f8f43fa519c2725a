#ifndef BFC_ALLOCATOR_PLATFORM_TABLE_MEMORY_H_
#define BFC_ALLOCATOR_PLATFORM_TABLE_MEMORY_H_

#include <cstddef>
#include <vector>

namespace bfc::internal {

// Memory for a table that is read at random. A large one asks for huge pages,
// or nearly every lookup would miss the TLB. Throws std::bad_alloc.
void* NewTableMemory(size_t bytes);
void DeleteTableMemory(void* memory, size_t bytes) noexcept;

template <typename T>
struct TableAllocator {
  using value_type = T;

  T* allocate(size_t count) {
    return static_cast<T*>(NewTableMemory(count * sizeof(T)));
  }
  void deallocate(T* table, size_t count) noexcept {
    DeleteTableMemory(table, count * sizeof(T));
  }
  bool operator==(const TableAllocator&) const = default;
};

template <typename T>
using Table = std::vector<T, TableAllocator<T>>;

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_TABLE_MEMORY_H_
