#include "timing/library.h"

#include <dlfcn.h>

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bfc/bfc.h"

namespace bfc::internal {

absl::StatusOr<Library> LoadLibrary(const std::string& path) {
  // dlopen never looks for a bare name in the current directory.
  std::error_code not_a_file;
  const std::string file = std::filesystem::canonical(path, not_a_file);
  void* const module =
      dlopen((not_a_file ? path : file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) return absl::InvalidArgumentError(dlerror());

  const auto bind = [&]<typename Function>(const char* name, Function& out) {
    out = reinterpret_cast<Function>(dlsym(module, name));
    return out != nullptr;
  };
  Library library;
  if (!bind("bfc_create", library.create) ||
      !bind("bfc_destroy", library.destroy) ||
      !bind("bfc_allocate", library.allocate) ||
      !bind("bfc_deallocate", library.deallocate)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path,
                     ": a peer must export bfc_create, bfc_destroy, "
                     "bfc_allocate and bfc_deallocate"));
  }
  bind("bfc_get_stats", library.get_stats);
  bind("bfc_write_dump", library.write_dump);
  bind("bfc_allocate_on_stream", library.allocate_on_stream);
  bind("bfc_is_host_accessible", library.is_host_accessible);
  bind("bfc_set_scope", library.set_scope);
  bind("bfc_python_start_recording", library.start_recording);
  bind("bfc_python_stop_recording", library.stop_recording);
  return library;
}

absl::StatusOr<Instance> Instance::Create(const Library& library,
                                          const std::string& options) {
  std::array<char, 512> error{};
  bfc_allocator* const handle =
      library.create(options.c_str(), error.data(), error.size() - 1);
  if (handle == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("bfc_create(\"", options, "\") failed: ", error.data()));
  }
  return Instance(library, handle);
}

std::optional<bfc_stats> Instance::Stats() const {
  bfc_stats stats{.struct_size = sizeof(bfc_stats)};
  if (library_.get_stats == nullptr ||
      library_.get_stats(handle(), &stats) != BFC_OK) {
    return std::nullopt;
  }
  return stats;
}

}  // namespace bfc::internal
