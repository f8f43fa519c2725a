// cuBLAS, which computes nothing and checks nothing, and NVML, which does not
// start the driver. A function declares only the leading parameters it reads.
#include <atomic>
#include <cstdint>

#include "tests/cuda/stand_in/card.h"
#include "tests/cuda/stand_in/machine.h"

#define SUCCEEDS(name, parameters, ...) \
  STAND_IN_EXPORT int name parameters { \
    __VA_ARGS__;                        \
    return 0;                           \
  }
#define MAKES_HANDLE(name) \
  SUCCEEDS(name, (uintptr_t* handle), *handle = (last_handle += 16))

namespace bfc::internal::cuda::stand_in {
namespace {

// PyTorch keeps a workspace for each handle, so they have to differ.
std::atomic<uintptr_t> last_handle = 0;

}  // namespace

// clang-format off
MAKES_HANDLE(cublasCreate_v2)
MAKES_HANDLE(cublasLtCreate)
MAKES_HANDLE(cublasLtMatmulDescCreate)
MAKES_HANDLE(cublasLtMatrixLayoutCreate)
MAKES_HANDLE(cublasLtMatmulPreferenceCreate)
SUCCEEDS(cublasGetMathMode, (void*, int* mode), *mode = 0)
SUCCEEDS(cublasGetPointerMode_v2, (void*, int* mode), *mode = 0)
SUCCEEDS(cublasLtMatmulAlgoGetHeuristic,
         (void*, void*, void*, void*, void*, void*, void*, int, void*, int* found), *found = 1)
SUCCEEDS(cublasDestroy_v2, ())
SUCCEEDS(cublasSetStream_v2, ())
SUCCEEDS(cublasSetWorkspace_v2, ())
SUCCEEDS(cublasSetMathMode, ())
SUCCEEDS(cublasSetPointerMode_v2, ())
SUCCEEDS(cublasSgemm_v2, ())
SUCCEEDS(cublasDgemm_v2, ())
SUCCEEDS(cublasSgemv_v2, ())
SUCCEEDS(cublasSdot_v2, ())
SUCCEEDS(cublasGemmEx, ())
SUCCEEDS(cublasSgemmEx, ())
SUCCEEDS(cublasSgemmStridedBatched, ())
SUCCEEDS(cublasGemmStridedBatchedEx, ())
SUCCEEDS(cublasLtDestroy, ())
SUCCEEDS(cublasLtMatmul, ())
SUCCEEDS(cublasLtMatmulDescDestroy, ())
SUCCEEDS(cublasLtMatmulDescSetAttribute, ())
SUCCEEDS(cublasLtMatrixLayoutDestroy, ())
SUCCEEDS(cublasLtMatrixLayoutSetAttribute, ())
SUCCEEDS(cublasLtMatmulPreferenceDestroy, ())
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute, ())

SUCCEEDS(nvmlInit, ())
SUCCEEDS(nvmlInit_v2, ())
SUCCEEDS(nvmlSystemGetCudaDriverVersion_v2, (int* version), *version = kCudaVersion)
SUCCEEDS(nvmlDeviceGetCount_v2, (unsigned* count), *count = InstalledDevices())
SUCCEEDS(nvmlDeviceGetHandleByPciBusId_v2, (const char*, uintptr_t* device), *device = 16)
SUCCEEDS(nvmlDeviceGetComputeRunningProcesses, (void*, unsigned* count), *count = 0)
SUCCEEDS(nvmlDeviceGetNvLinkRemoteDeviceType, ())
SUCCEEDS(nvmlDeviceGetNvLinkRemotePciInfo_v2, ())
// clang-format on

// No fabric joins the devices.
STAND_IN_EXPORT int nvmlDeviceGetGpuFabricInfoV() { return 3; }

}  // namespace bfc::internal::cuda::stand_in
