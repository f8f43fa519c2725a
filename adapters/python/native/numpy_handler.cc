// NumPy's PyDataMem_Handler, for bfc/numpy.py. It needs no header of NumPy or
// Python, so one library serves every version of both.
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "adapters/python/native/python_stack.h"
#include "allocator/op_scope.h"
#include "allocator/threads/thread_state.h"
#include "bfc/bfc.h"

namespace bfc::internal {
namespace {

constexpr const char* kCapsuleName = "mem_handler";

using OpenCapsule = void* (*)(void* capsule, const char* name);
using DropReference = void (*)(void* object);

// Whether this thread's last error is that of an array not yet reported.
__attribute__((tls_model("initial-exec"))) thread_local bool array_failed =
    false;

bfc_allocator* AllocatorOf(void* context) {
  return static_cast<bfc_allocator*>(context);
}

void* Allocate(void* context, size_t bytes) {
  // Looking a name up would take longer than the allocation.
  static const char* const kText = "numpy";
  static const OpName kName(kText);
  const char* const text = bfc_python_with_stack(kText);
  const OpName name = text == kText ? kName : OpName(text);
  OpLabel& label = ThreadState::Current().label;
  const OpName outer = std::exchange(label.op_name, name);
  void* const data =
      bfc_allocate(AllocatorOf(context), std::max<size_t>(bytes, 1), 0);
  label.op_name = outer;
  return data;
}

void* Malloc(void* context, size_t bytes) {
  void* data = Allocate(context, bytes);
  array_failed = data == nullptr;
  return data;
}

// Programs count on a large np.zeros to take no memory until it is written.
// Host memory is private and anonymous, so dropped pages come back as zeros.
void Zero(char* data, size_t bytes) {
  constexpr size_t kLazyBytes = size_t{32} << 20;  // As in glibc's calloc.
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes >= kLazyBytes) {
    const size_t head = -reinterpret_cast<uintptr_t>(data) % kHugePage;
    const size_t pages = (bytes - head) / kHugePage * kHugePage;
    if (madvise(data + head, pages, MADV_DONTNEED) == 0) {
      std::memset(data, 0, head);
      std::memset(data + head + pages, 0, bytes - head - pages);
      return;
    }
  }
  std::memset(data, 0, bytes);
}

void* Calloc(void* context, size_t count, size_t element_bytes) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) bytes = SIZE_MAX;
  void* data = Malloc(context, bytes);
  if (data != nullptr) Zero(static_cast<char*>(data), bytes);
  return data;
}

// NumPy's own idea of the size is sometimes wrong, and is not needed.
void Free(void* context, void* data, size_t /*bytes*/) {
  bfc_deallocate(AllocatorOf(context), data);
}

void* Realloc(void* context, void* data, size_t bytes) {
  if (data == nullptr) return Allocate(context, bytes);
  return bfc_reallocate(AllocatorOf(context), data, std::max<size_t>(bytes, 1),
                        0);
}

struct Handler {
  // NumPy reads these, as version 1 of its struct.
  char name[127] = "bfc";
  uint8_t version = 1;
  void* context;
  decltype(&Malloc) malloc = &Malloc;
  decltype(&Calloc) calloc = &Calloc;
  decltype(&Realloc) realloc = &Realloc;
  decltype(&Free) free = &Free;

  void* owner;  // The Python object whose end destroys the allocator.
};

// PyCapsule_GetPointer and Py_DecRef.
OpenCapsule open_capsule = nullptr;
DropReference drop_reference = nullptr;

}  // namespace

extern "C" {

BFC_EXPORT const char* bfc_python_numpy_capsule_name() { return kCapsuleName; }

// Takes over one reference to `owner`.
BFC_EXPORT void* bfc_python_numpy_new_handler(bfc_allocator* allocator,
                                              void* owner, OpenCapsule open,
                                              DropReference drop) {
  open_capsule = open;
  drop_reference = drop;
  return new Handler{.context = allocator, .owner = owner};
}

// The capsule's destructor. It may run when Python is all but gone.
BFC_EXPORT void bfc_python_numpy_delete_handler(void* capsule) {
  auto* handler = static_cast<Handler*>(open_capsule(capsule, kCapsuleName));
  drop_reference(handler->owner);
  delete handler;
}

// Why this thread's last array failed, once; otherwise empty.
BFC_EXPORT const char* bfc_python_numpy_take_failure() {
  const char* message = "";
  if (std::exchange(array_failed, false)) bfc_last_error(&message);
  return message;
}

}  // extern "C"
}  // namespace bfc::internal
