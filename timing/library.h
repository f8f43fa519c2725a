// Any allocator behind bfc's C ABI, called through function pointers so that
// every one pays the same for a call.
#ifndef BFC_TIMING_LIBRARY_H_
#define BFC_TIMING_LIBRARY_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "bfc/bfc.h"

namespace bfc::internal {

struct Library {
  decltype(&bfc_create) create = nullptr;
  decltype(&bfc_destroy) destroy = nullptr;
  decltype(&bfc_allocate) allocate = nullptr;
  decltype(&bfc_deallocate) deallocate = nullptr;
  // A library need not have these.
  decltype(&bfc_get_stats) get_stats = nullptr;
  decltype(&bfc_write_dump) write_dump = nullptr;
  decltype(&bfc_allocate_on_stream) allocate_on_stream = nullptr;
  decltype(&bfc_is_host_accessible) is_host_accessible = nullptr;
  decltype(&bfc_set_scope) set_scope = nullptr;
  void* (*start_recording)(bfc_allocator*, const char* path) = nullptr;
  int (*stop_recording)(void* recording) = nullptr;
};

// The library stays loaded for the life of the process.
absl::StatusOr<Library> LoadLibrary(const std::string& path);

// The process's malloc, as it is configured. Its statistics are glibc's.
Library SystemMalloc();

// One allocator made by a library.
class Instance {
 public:
  static absl::StatusOr<Instance> Create(const Library& library,
                                         const std::string& options);

  const Library& library() const { return library_; }
  bfc_allocator* handle() const { return handle_.get(); }
  // Empty if the library keeps none.
  std::optional<bfc_stats> Stats() const;

 private:
  Instance(const Library& library, bfc_allocator* handle)
      : library_(library), handle_(handle, library.destroy) {}

  Library library_;
  std::unique_ptr<bfc_allocator, decltype(&bfc_destroy)> handle_;
};

}  // namespace bfc::internal

#endif  // BFC_TIMING_LIBRARY_H_
