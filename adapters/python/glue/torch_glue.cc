// The part of bfc that needs PyTorch's C++ interface. It ships as source, and
// _torch_build.py compiles it against the user's own PyTorch.
#include <ATen/record_function.h>
#include <bfc/bfc.h>
#include <bfc/torch_cuda.h>
#include <c10/core/CPUAllocator.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

#include "out_of_memory.h"

// From native/python_stack.h, which is not among the installed headers.
extern "C" const char* bfc_python_with_stack(const char* op_name);

namespace {

// Every allocator that has backed CPU tensors, newest first. None is ever
// removed: PyTorch frees on any thread, and until the process ends.
struct Pool {
  bfc_allocator* allocator;
  const Pool* older;
};
std::atomic<const Pool*> newest_pool = nullptr;
c10::DeleterFnPtr original_deleter = nullptr;

// What the reporter would find out for itself, two calls later.
bool IsReported() {
  return c10::memoryProfilingEnabled() || FLAGS_caffe2_report_cpu_memory_usage;
}

void Free(void* data) {
  if (data == nullptr) return;
  // The profiler has to hear first: once freed, the address may be reused.
  if (IsReported()) c10::profiledCPUMemoryReporter().Delete(data);
  for (const Pool* pool = newest_pool; pool != nullptr; pool = pool->older) {
    if (bfc_deallocate(pool->allocator, data) != BFC_FOREIGN_POINTER) return;
  }
  // oneDNN frees through whichever allocator is current, so buffers from
  // before the installation arrive here too.
  if (original_deleter != nullptr) original_deleter(data);
}

class CpuAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    bfc_allocator* const allocator = newest_pool.load()->allocator;
    void* data = bfc_allocate(allocator, bytes, 0);
    if (data == nullptr && bytes != 0) {
      c10::profiledCPUMemoryReporter().OutOfMemory(bytes);
      bfc::glue::Check(bfc::glue::RanOutOfMemory());
      C10_THROW_ERROR(OutOfMemoryError,
                      bfc::glue::CpuMessage(allocator, bytes));
    }
    if (IsReported()) c10::profiledCPUMemoryReporter().New(data, bytes);
    return {data, data, &Free, c10::Device(c10::DeviceType::CPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &Free; }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

// Memory is filed under the outermost operator, the one that the program
// called: the innermost is nearly always aten::empty.
std::atomic<uint64_t> step = 0;
thread_local const at::RecordFunction* outermost_operator = nullptr;
thread_local const at::RecordFunction* outermost_optimizer = nullptr;

std::unique_ptr<at::ObserverContext> Enter(const at::RecordFunction& call) {
  if (call.scope() == at::RecordScope::USER_SCOPE) {
    // torch.optim opens this scope around step(). Optimizers may nest.
    if (outermost_optimizer == nullptr &&
        std::string_view(call.name()).starts_with("Optimizer.step#")) {
      outermost_optimizer = &call;
    }
  } else if (outermost_operator == nullptr) {
    outermost_operator = &call;
    constexpr std::string_view kBackward =
        "autograd::engine::evaluate_function: ";
    const char* name = call.name();
    if (std::string_view(name).starts_with(kBackward)) name += kBackward.size();
    bfc_set_scope(bfc_python_with_stack(name), step);
  }
  return nullptr;
}

void Leave(const at::RecordFunction& call, at::ObserverContext*) {
  if (&call == outermost_operator) {
    outermost_operator = nullptr;
    bfc_set_scope(nullptr, step);
  } else if (&call == outermost_optimizer) {
    outermost_optimizer = nullptr;
    bfc_set_scope(nullptr, ++step);
  }
}

}  // namespace

extern "C" {

BFC_EXPORT void bfc_glue_label_allocations() {
  at::addGlobalCallback(
      at::RecordFunctionCallback(&Enter, &Leave)
          .scopes({at::RecordScope::FUNCTION, at::RecordScope::USER_SCOPE}));
}

BFC_EXPORT void bfc_glue_back_cpu(bfc_allocator* allocator) {
  const Pool* older = newest_pool;
  newest_pool = new Pool{allocator, older};
  if (older != nullptr) return;
  original_deleter = c10::GetCPUAllocator()->raw_deleter();
  // Storages keep this address, so it is never deleted. A lower priority than
  // that of the allocator in place would be ignored without a word.
  c10::SetCPUAllocator(new CpuAllocator, UINT8_MAX);
}

// For the pluggable class of PyTorch before 2.8: bfc_torch_alloc, with the
// exception that PyTorch and its users expect.
BFC_EXPORT void* bfc_glue_cuda_alloc(size_t bytes, int device, void* stream) {
  try {
    return bfc_torch_alloc(bytes, device, stream);
  } catch (const std::exception&) {
    using namespace bfc::glue;
    Check(RanOutOfMemory());
    const std::string error = LastError();
    const std::string figures =
        Figures(bfc_torch_get_allocator(device), RoundUp(bytes, 256));
    C10_THROW_ERROR(OutOfMemoryError,
                    CudaMessage(bytes, device, error, figures));
  }
}

BFC_EXPORT void bfc_glue_cuda_free(void* data, size_t bytes, int device,
                                   void* stream) {
  bfc_torch_free(data, bytes, device, stream);
}

}  // extern "C"
