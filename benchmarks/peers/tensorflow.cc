// TensorFlow's own BFCAllocator behind bfc's C ABI, over invented addresses.
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <memory>
#include <string_view>

#include "bfc/bfc.h"
#include "xla/tsl/framework/bfc_allocator.h"
#include "xla/tsl/protobuf/bfc_memory_map.pb.h"

namespace {

// As on a GPU, regions never merge.
class InventedMemory : public tsl::SubAllocator {
 public:
  InventedMemory() : SubAllocator({}, {}) {}

  void* Alloc(size_t /*alignment*/, size_t bytes, size_t* received) override {
    *received = bytes;
    next_ += bytes;
    return reinterpret_cast<void*>(next_ - bytes);
  }
  void Free(void* /*pointer*/, size_t /*bytes*/) override {}
  bool SupportsCoalescing() const override { return false; }

 private:
  uintptr_t next_ = uintptr_t{1} << 40;
};

}  // namespace

struct bfc_allocator {
  tsl::BFCAllocator tensorflow;
};

// Doubling regions up to 1 TiB, or one region for the race's fixed pool.
bfc_allocator* bfc_create(const char* options, char* /*error*/,
                          size_t /*error_size*/) {
  const bool fixed =
      std::string_view(options).ends_with("growth=fixed,limit=80GiB");
  return new bfc_allocator{
      {std::make_unique<InventedMemory>(),
       size_t{fixed ? 80U : 1024U} << 30,
       "race",
       {.allow_growth = !fixed, .allow_retry_on_failure = false}}};
}

void bfc_destroy(bfc_allocator* allocator) { delete allocator; }

void* bfc_allocate(bfc_allocator* allocator, size_t bytes, size_t alignment) {
  return allocator->tensorflow.AllocateRaw(alignment, bytes);
}

int bfc_deallocate(bfc_allocator* allocator, void* pointer) {
  allocator->tensorflow.DeallocateRaw(pointer);
  return BFC_OK;
}

int bfc_get_stats(bfc_allocator* allocator, bfc_stats* stats) {
  stats->pool_bytes = allocator->tensorflow.GetStats()->pool_bytes.value_or(0);
  return BFC_OK;
}

int bfc_write_dump(bfc_allocator* allocator, const char* path) {
  std::ofstream file(path, std::ios::binary);
  file << allocator->tensorflow.RecordMemoryMap().SerializeAsString();
  return file.flush() ? BFC_OK : BFC_OTHER_ERROR;
}
