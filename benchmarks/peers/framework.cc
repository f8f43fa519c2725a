// The call that a framework makes for a tensor, behind bfc's C ABI. It goes to
// the framework's own allocator, or to bfc if BFC_RACE_LIBRARIES names
// libbfc.so and, for PyTorch, the glue after a colon.
#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <sstream>
#include <string>

#include "bfc/bfc.h"

#if defined(FRAMEWORK_CUDA)
#include <c10/cuda/CUDACachingAllocator.h>

// libtorch_cuda, which is not loaded, would call this.
namespace c10::cuda::_internal {
C10_CUDA_API void setHasPrimaryContext(bool (*has)(DeviceIndex));
}
#elif defined(FRAMEWORK_CPU)
#include <c10/core/CPUAllocator.h>
#endif

struct bfc_allocator {};

namespace {

void* Load(const std::string& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library != nullptr) return library;
  std::cerr << dlerror() << '\n';
  std::exit(2);
}

// Of a library that Load() has loaded. This one has some of the same names.
template <typename Result = void*, typename... Arguments>
Result Call(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(
      arguments...);
}

bool LoadBfc() {
  const char* const paths = std::getenv("BFC_RACE_LIBRARIES");
  if (paths == nullptr) return false;
  std::istringstream list(paths);
  for (std::string path; std::getline(list, path, ':');) Load(path);
  return true;
}

[[maybe_unused]] void* NewHostAllocator() {
  return Call("bfc_create", "", nullptr, size_t{0});
}

#if defined(FRAMEWORK_CUDA) || defined(FRAMEWORK_CPU)

#if defined(FRAMEWORK_CUDA)
c10::Allocator* Current() { return c10::cuda::CUDACachingAllocator::get(); }

void Start() {
  c10::cuda::_internal::setHasPrimaryContext(
      [](c10::DeviceIndex) { return true; });
  if (LoadBfc()) Call<void>("bfc_glue_back_cuda", /*says_expandable=*/1);
  c10::cuda::CUDACachingAllocator::init(1);
}
#else
c10::Allocator* Current() { return c10::GetCPUAllocator(); }

void Start() {
  if (LoadBfc()) Call<void>("bfc_glue_back_cpu", NewHostAllocator());
}
#endif

// That of every DataPtr here, whose context is its data.
c10::DeleterFnPtr deleter = nullptr;

void* Allocate(size_t bytes) {
  c10::DataPtr data = Current()->allocate(bytes);
  deleter = data.get_deleter();
  return data.release_context();
}

void Free(void* pointer) { deleter(pointer); }

#else

// NumPy's PyDataMem_Handler.
struct Handler {
  char name_and_version[128];
  void* context;
  void* (*malloc)(void* context, size_t bytes);
  void* calloc_and_realloc[2];
  void (*free)(void* context, void* data, size_t bytes);
};
const Handler* handler = nullptr;

const Handler* StockHandler() {
  constexpr int kGetHandlerSlot = 305;
  Load(std::getenv("BFC_RACE_PYTHON"));
  Call<void>("Py_Initialize");
  void* const core =
      Call("PyImport_ImportModule", "numpy._core._multiarray_umath");
  void* const table =
      Call("PyCapsule_GetPointer",
           Call("PyObject_GetAttrString", core, "_ARRAY_API"), nullptr);
  void* const capsule = static_cast<void* (**)()>(table)[kGetHandlerSlot]();
  return Call<const Handler*>("PyCapsule_GetPointer", capsule, "mem_handler");
}

void Start() {
  handler = LoadBfc() ? Call<const Handler*>("bfc_python_numpy_new_handler",
                                             NewHostAllocator(), nullptr,
                                             nullptr, nullptr)
                      : StockHandler();
}

// NumPy's own handler is told the size at the free. An array knows it; here it
// is kept in the buffer.
void* Allocate(size_t bytes) {
  bytes = std::max(bytes, sizeof(bytes));
  void* const data = handler->malloc(handler->context, bytes);
  if (data != nullptr) std::memcpy(data, &bytes, sizeof(bytes));
  return data;
}

void Free(void* data) {
  size_t bytes = 0;
  std::memcpy(&bytes, data, sizeof(bytes));
  handler->free(handler->context, data, bytes);
}

#endif

}  // namespace

// A framework has one allocator in a process.
bfc_allocator* bfc_create(const char* /*options*/, char* /*error*/,
                          size_t /*error_size*/) {
  static bfc_allocator only = (Start(), bfc_allocator{});
  return &only;
}

void bfc_destroy(bfc_allocator* /*allocator*/) {}

void* bfc_allocate(bfc_allocator* /*allocator*/, size_t bytes,
                   size_t /*alignment*/) {
  return Allocate(bytes);
}

int bfc_deallocate(bfc_allocator* /*allocator*/, void* pointer) {
  Free(pointer);
  return BFC_OK;
}
