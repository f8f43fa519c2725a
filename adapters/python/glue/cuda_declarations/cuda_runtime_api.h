// The part of the CUDA runtime that the glue and the headers of PyTorch 2.5 to
// 2.14 mention, for a machine that has none of NVIDIA's headers. Tags are
// NVIDIA's, as they are in PyTorch's symbols. tests/pytorch_cuda compares them.
#ifndef BFC_GLUE_CUDA_DECLARATIONS_CUDA_RUNTIME_API_H_
#define BFC_GLUE_CUDA_DECLARATIONS_CUDA_RUNTIME_API_H_

#include <cstddef>

#define cudaStreamNonBlocking 0x01
#define cudaEventDefault 0x00
#define cudaEventDisableTiming 0x02

enum cudaError : unsigned {
  cudaSuccess = 0,
  cudaErrorNotReady = 600,
  cudaErrorPeerAccessAlreadyEnabled = 704,
};
enum cudaUserObjectFlags : unsigned { cudaUserObjectNoDestructorSync = 1 };
enum cudaUserObjectRetainFlags : unsigned { cudaGraphUserObjectMove = 1 };
enum cudaMemcpyKind : unsigned { cudaMemcpyDeviceToDevice = 3 };
enum cudaStreamCaptureMode : unsigned { cudaStreamCaptureModeRelaxed = 2 };
enum cudaStreamCaptureStatus : unsigned {
  cudaStreamCaptureStatusNone = 0,
  cudaStreamCaptureStatusActive = 1,
  cudaStreamCaptureStatusInvalidated = 2,
};

using cudaError_t = cudaError;
using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
using cudaGraph_t = struct CUgraph_st*;
using cudaGraphNode_t = struct CUgraphNode_st*;
using cudaUserObject_t = struct CUuserObject_st*;
using cudaHostFn_t = void (*)(void*);
using cudaIpcMemHandle_t = struct cudaIpcMemHandle_st {
  char reserved[64];
};

#pragma GCC visibility push(default)
extern "C" {
cudaError_t cudaDeviceEnablePeerAccess(int, unsigned);
cudaError_t cudaDeviceGetStreamPriorityRange(int*, int*);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned);
cudaError_t cudaEventDestroy(cudaEvent_t);
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t);
const char* cudaGetErrorString(cudaError_t);
cudaError_t cudaGetLastError();
cudaError_t cudaGraphRetainUserObject(cudaGraph_t, cudaUserObject_t, unsigned,
                                      unsigned);
cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t*, void*);
cudaError_t cudaMemGetInfo(size_t*, size_t*);
cudaError_t cudaMemcpy(void*, const void*, size_t, cudaMemcpyKind);
cudaError_t cudaMemcpyAsync(void*, const void*, size_t, cudaMemcpyKind,
                            cudaStream_t);
cudaError_t cudaMemcpyPeerAsync(void*, int, const void*, int, size_t,
                                cudaStream_t);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned);
cudaError_t cudaStreamGetPriority(cudaStream_t, int*);
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus*);
cudaError_t cudaStreamQuery(cudaStream_t);
cudaError_t cudaStreamSynchronize(cudaStream_t);
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned);
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*);
cudaError_t cudaUserObjectCreate(cudaUserObject_t*, void*, cudaHostFn_t,
                                 unsigned, unsigned);
cudaError_t cudaUserObjectRelease(cudaUserObject_t, unsigned);
}
#pragma GCC visibility pop

// Their symbols differ between CUDA's releases. Only code that the glue does
// not use calls them, and a call that came into use would fail to load.
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t, cudaStreamCaptureStatus*,
                                     unsigned long long*);
cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t, cudaStreamCaptureStatus*,
                                        unsigned long long*, cudaGraph_t*,
                                        const cudaGraphNode_t**, size_t*);

#endif  // BFC_GLUE_CUDA_DECLARATIONS_CUDA_RUNTIME_API_H_
