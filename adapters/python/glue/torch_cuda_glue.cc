// Replaces PyTorch's CUDA allocator. It ships as source, and _torch_build.py
// compiles it against the user's own PyTorch, 2.8 or later.
#include <bfc/bfc.h>

#include <cstdint>
#include <exception>
#include <string>

#include "torch_cuda/cuda_allocator.h"

namespace caching = c10::cuda::CUDACachingAllocator;
using bfc::glue::Router;
using CudaAllocator = bfc::glue::CudaAllocator<caching::CUDAAllocator>;

extern "C" {

// Once, before CUDA starts.
BFC_EXPORT void bfc_glue_back_cuda(int says_expandable) {
  auto* const allocator =
      new CudaAllocator(*caching::get(), says_expandable != 0);
  Router::instance = allocator;
  caching::allocator = allocator;
  // torch.accelerator looks here instead.
  c10::SetAllocator(c10::kCUDA, allocator, UINT8_MAX);
}

// For a device whose allocator was given no limit.
BFC_EXPORT void bfc_glue_follow_device(int device) {
  Router::instance->FollowDevice(static_cast<c10::DeviceIndex>(device));
}

BFC_EXPORT int bfc_glue_wants_plain_memory() {
  return Router::instance->WantsPlainMemory();
}

// Returns a bfc_error, and points `message` at the explanation of a failure.
BFC_EXPORT int bfc_glue_make_shareable(c10::StorageImpl* storage,
                                       const char** message) {
  const auto fail = [&](bfc_error error, const char* text) {
    thread_local std::string kept;
    *message = kept.assign(text).c_str();
    return error;
  };
  try {
    Router::instance->MakeShareable(*storage);
    return BFC_OK;
  } catch (const c10::OutOfMemoryError& error) {
    return fail(BFC_OUT_OF_MEMORY, error.what_without_backtrace());
  } catch (const c10::Error& error) {
    return fail(BFC_OTHER_ERROR, error.what_without_backtrace());
  } catch (const std::exception& error) {
    return fail(BFC_OTHER_ERROR, error.what());
  }
}

}  // extern "C"
