// C++17 over libbfc.so: ownership, exceptions and std::pmr. bfc/bfc.h says what
// each call does, and get() reaches the functions that are not wrapped here.
#ifndef BFC_BFC_HPP_
#define BFC_BFC_HPP_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bfc/bfc.h"
#include "bfc/memory_resource.hpp"

namespace bfc::c {

// Any failure but that of Allocate(), which is a bfc::AllocationFailure.
class Error : public std::runtime_error {
 public:
  Error(int code, const char* message)
      : std::runtime_error(message), code_(static_cast<bfc_error>(code)) {}
  bfc_error code() const { return code_; }

 private:
  bfc_error code_;
};

// A reference to an allocator, which is destroyed with its last copy.
// Thread-safe.
class Allocator {
 public:
  explicit Allocator(const std::string& options = "") {
    bfc_allocator* created = bfc_create(options.c_str(), nullptr, 0);
    if (created == nullptr) ThrowLastError();
    allocator_.reset(created, bfc_destroy);
  }

  Allocator(const std::string& options, bfc_hooks hooks) {
    hooks.struct_size = sizeof hooks;
    bfc_allocator* created = bfc_create_with(options.c_str(), &hooks);
    if (created == nullptr) ThrowLastError();
    allocator_.reset(created, bfc_destroy);
  }

  // Null only for 0 bytes.
  void* Allocate(size_t bytes, size_t alignment = 0) const {
    return Checked(bfc_allocate(get(), bytes, alignment), bytes);
  }
  void* AllocateZeroed(size_t bytes, size_t alignment = 0) const {
    return Checked(bfc_allocate_zeroed(get(), bytes, alignment), bytes);
  }
  void* Reallocate(void* pointer, size_t bytes, size_t alignment = 0) const {
    return Checked(bfc_reallocate(get(), pointer, bytes, alignment), bytes);
  }
  // False if there is no room where it is.
  bool Resize(void* pointer, size_t bytes) const {
    const int code = bfc_resize(get(), pointer, bytes);
    if (code != BFC_OUT_OF_MEMORY) Check(code);
    return code == BFC_OK;
  }
  void Deallocate(void* pointer) const {
    Check(bfc_deallocate(get(), pointer));
  }
  bfc_allocation Find(const void* pointer) const {
    bfc_allocation allocation{};
    allocation.struct_size = sizeof allocation;
    Check(bfc_get_allocation(get(), pointer, &allocation));
    return allocation;
  }

  void* AllocateOnStream(size_t bytes, size_t alignment, void* stream) const {
    return Checked(bfc_allocate_on_stream(get(), bytes, alignment, stream),
                   bytes);
  }
  void DeallocateOnStream(void* pointer, void* stream) const {
    Check(bfc_deallocate_on_stream(get(), pointer, stream));
  }
  void RecordStream(void* pointer, void* stream) const {
    Check(bfc_record_stream(get(), pointer, stream));
  }

  size_t Trim(size_t target_bytes = 0) const {
    return bfc_trim_to(get(), target_bytes);
  }
  void SetLimit(size_t bytes) const { Check(bfc_set_limit(get(), bytes)); }

  bfc_stats stats() const {
    bfc_stats stats{};
    stats.struct_size = sizeof stats;
    Check(bfc_get_stats(get(), &stats));
    return stats;
  }
  void ResetPeaks() const { bfc_reset_peaks(get()); }
  struct Chunk : bfc_chunk {
    std::string name;  // In place of op_name, which is null.
  };
  std::vector<Chunk> Chunks() const {
    std::vector<Chunk> chunks;
    const auto add = [](void* list, const bfc_chunk* chunk) {
      static_cast<std::vector<Chunk>*>(list)
          ->emplace_back(Chunk{*chunk, chunk->op_name})
          .op_name = nullptr;
      return 0;
    };
    Check(bfc_walk(get(), add, &chunks));
    return chunks;
  }
  void WriteDump(const std::string& path) const {
    Check(bfc_write_dump(get(), path.c_str()));
  }

  bool host_accessible() const { return bfc_is_host_accessible(get()) != 0; }
  bfc_allocator* get() const { return allocator_.get(); }

 private:
  [[noreturn]] static void ThrowLastError() {
    const char* message = "";
    const int code = bfc_last_error(&message);
    throw Error(code, message);
  }
  static void Check(int code) {
    if (code != BFC_OK) ThrowLastError();
  }
  static void* Checked(void* pointer, size_t bytes) {
    if (pointer != nullptr || bytes == 0) return pointer;
    const char* message = "";
    bfc_last_error(&message);
    throw AllocationFailure(message);
  }

  std::shared_ptr<bfc_allocator> allocator_;
};

// Keeps its allocator alive. Resources over one allocator are equal.
class MemoryResource final : public internal::MemoryResourceBase {
 public:
  // Throws std::invalid_argument if the CPU cannot reach the memory.
  explicit MemoryResource(Allocator allocator)
      : MemoryResourceBase(allocator.get(), allocator.host_accessible()),
        allocator_(std::move(allocator)) {}

 private:
  void* AllocateOrThrow(size_t bytes, size_t alignment) override {
    return allocator_.Allocate(bytes, alignment);
  }
  // Destructors call this, so misuse is left to bfc_last_error.
  void do_deallocate(void* pointer, size_t /*bytes*/,
                     size_t /*alignment*/) override {
    bfc_deallocate(allocator_.get(), pointer);
  }

  Allocator allocator_;
};

}  // namespace bfc::c

#endif  // BFC_BFC_HPP_
