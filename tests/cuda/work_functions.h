// The driver functions that the checks need, beyond those of the backing.
#ifndef BFC_TESTS_CUDA_WORK_FUNCTIONS_H_
#define BFC_TESTS_CUDA_WORK_FUNCTIONS_H_

#include "allocator/backing/cuda/cuda_abi.h"

namespace bfc::internal::cuda {

using GraphHandle = struct OpaqueGraph*;
using PoolHandle = struct OpaquePool*;
using HostFunction = void (*)(void*);

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr int kCaptureModeGlobal = 0;
inline constexpr int kCaptureStatusActive = 1;
inline constexpr int kPoolReleaseThreshold = 4;

// clang-format off
#define BFC_CUDA_WORK_FUNCTIONS(X) \
  X(DeviceGetName, , char*, int, Device) \
  X(CtxGetCurrent, , Context*) \
  X(StreamCreate, , StreamHandle*, unsigned) \
  X(StreamDestroy, _v2, StreamHandle) \
  X(StreamQuery, , StreamHandle) \
  X(StreamWaitEvent, , StreamHandle, EventHandle, unsigned) \
  X(StreamBeginCapture, _v2, StreamHandle, int) \
  X(StreamEndCapture, , StreamHandle, GraphHandle*) \
  X(LaunchHostFunc, , StreamHandle, HostFunction, void*) \
  X(MemsetD8Async, , DevicePointer, unsigned char, size_t, StreamHandle) \
  X(MemcpyDtoDAsync, _v2, DevicePointer, DevicePointer, size_t, StreamHandle) \
  X(MemcpyDtoH, _v2, void*, DevicePointer, size_t) \
  X(MemAllocAsync, , DevicePointer*, size_t, StreamHandle) \
  X(MemFreeAsync, , DevicePointer, StreamHandle) \
  X(DeviceGetDefaultMemPool, , PoolHandle*, Device) \
  X(MemPoolSetAttribute, , PoolHandle, int, void*)
// clang-format on

}  // namespace bfc::internal::cuda

#endif  // BFC_TESTS_CUDA_WORK_FUNCTIONS_H_
