// VulkanMemoryAllocator's virtual block behind bfc's C ABI. The block has no
// lock and frees by handle, so this adds a mutex and a table of pointers.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <mutex>

#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 0
#include <tsl/robin_map.h>
#include <vma/vk_mem_alloc.h>

#include "bfc/bfc.h"

namespace {

constexpr uintptr_t kBase = uintptr_t{1} << 40;
constexpr size_t kGranule = 256;

struct AddressHash {
  size_t operator()(uintptr_t address) const {
    return (address / kGranule * 0x9E3779B97F4A7C15) >> 32;
  }
};

}  // namespace

struct bfc_allocator {
  std::mutex mutex;
  VmaVirtualBlock block = nullptr;
  tsl::robin_map<uintptr_t, VmaVirtualAllocation, AddressHash> handles;
  uint64_t high_water = 0;
};

bfc_allocator* bfc_create(const char* /*options*/, char* /*error*/,
                          size_t /*error_size*/) {
  const VmaVirtualBlockCreateInfo info{.size = uint64_t{1} << 40};
  VmaVirtualBlock block = nullptr;
  if (vmaCreateVirtualBlock(&info, &block) != VK_SUCCESS) return nullptr;
  return new bfc_allocator{.block = block};
}

void bfc_destroy(bfc_allocator* allocator) {
  vmaClearVirtualBlock(allocator->block);
  vmaDestroyVirtualBlock(allocator->block);
  delete allocator;
}

void* bfc_allocate(bfc_allocator* allocator, size_t bytes, size_t alignment) {
  // Rounded sizes keep every offset aligned, which spares the block padding.
  const VmaVirtualAllocationCreateInfo info{
      .size = (bytes + kGranule - 1) / kGranule * kGranule,
      .alignment = alignment};
  VmaVirtualAllocation handle = nullptr;
  VkDeviceSize offset = 0;
  const std::lock_guard lock(allocator->mutex);
  if (vmaVirtualAllocate(allocator->block, &info, &handle, &offset) !=
      VK_SUCCESS) {
    return nullptr;
  }
  allocator->handles.emplace(kBase + offset, handle);
  allocator->high_water = std::max(allocator->high_water, offset + info.size);
  return reinterpret_cast<void*>(kBase + offset);
}

int bfc_deallocate(bfc_allocator* allocator, void* pointer) {
  const std::lock_guard lock(allocator->mutex);
  const auto it = allocator->handles.find(reinterpret_cast<uintptr_t>(pointer));
  if (it == allocator->handles.end()) return BFC_FOREIGN_POINTER;
  vmaVirtualFree(allocator->block, it->second);
  allocator->handles.erase_fast(it);
  return BFC_OK;
}

int bfc_get_stats(bfc_allocator* allocator, bfc_stats* stats) {
  const std::lock_guard lock(allocator->mutex);
  stats->pool_bytes = allocator->high_water;
  return BFC_OK;
}

// The block's own dump, which is JSON.
int bfc_write_dump(bfc_allocator* allocator, const char* path) {
  const std::lock_guard lock(allocator->mutex);
  char* json = nullptr;
  vmaBuildVirtualBlockStatsString(allocator->block, &json, VK_TRUE);
  std::ofstream file(path);
  file << json;
  vmaFreeVirtualBlockStatsString(allocator->block, json);
  return file.flush() ? BFC_OK : BFC_OTHER_ERROR;
}
