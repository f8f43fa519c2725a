// cuBLAS, whose workspace PyTorch sizes and allocates itself, and NVML.
#include <cstdint>

#include "adapters/hollow/card.h"
#include "adapters/hollow/entry_points.h"

#define FOR_EACH_TYPE(name) \
  NOTHING(cublasS##name)    \
  NOTHING(cublasD##name) NOTHING(cublasC##name) NOTHING(cublasZ##name)

namespace bfc::hollow {

// clang-format off
HANDLE(cublasCreate_v2) NOTHING(cublasDestroy_v2) NOTHING(cublasSetStream_v2)
NOTHING(cublasSetWorkspace_v2) NOTHING(cublasSetMathMode) NOTHING(cublasSetPointerMode_v2)
CALL(cublasGetMathMode, (void*, int* mode), *mode = 0)
CALL(cublasGetPointerMode_v2, (void*, int* mode), *mode = 0)
FOR_EACH_TYPE(gemm_v2) FOR_EACH_TYPE(gemv_v2) FOR_EACH_TYPE(gemmStridedBatched)
FOR_EACH_TYPE(trsm_v2) FOR_EACH_TYPE(trsmBatched) FOR_EACH_TYPE(gelsBatched)
FOR_EACH_TYPE(geqrfBatched) FOR_EACH_TYPE(getrfBatched) FOR_EACH_TYPE(getrsBatched)
NOTHING(cublasSdot_v2) NOTHING(cublasDdot_v2) NOTHING(cublasCdotc_v2) NOTHING(cublasCdotu_v2)
NOTHING(cublasZdotc_v2) NOTHING(cublasZdotu_v2) NOTHING(cublasDotEx)
NOTHING(cublasGemmEx) NOTHING(cublasSgemmEx) NOTHING(cublasGemmStridedBatchedEx)

HANDLE(cublasLtCreate) NOTHING(cublasLtDestroy) NOTHING(cublasLtMatmul)
HANDLE(cublasLtMatmulDescCreate) NOTHING(cublasLtMatmulDescDestroy)
NOTHING(cublasLtMatmulDescSetAttribute)
HANDLE(cublasLtMatrixLayoutCreate) NOTHING(cublasLtMatrixLayoutDestroy)
NOTHING(cublasLtMatrixLayoutSetAttribute)
HANDLE(cublasLtMatmulPreferenceCreate) NOTHING(cublasLtMatmulPreferenceDestroy)
NOTHING(cublasLtMatmulPreferenceSetAttribute)
CALL(cublasLtMatmulAlgoGetHeuristic,
     (void*, void*, void*, void*, void*, void*, void*, int, void*, int* found), *found = 1)

NOTHING(nvmlInit) NOTHING(nvmlInit_v2) NOTHING(nvmlInitWithFlags) NOTHING(nvmlShutdown)
NOTHING(nvmlDeviceGetNvLinkRemoteDeviceType) NOTHING(nvmlDeviceGetNvLinkRemotePciInfo_v2)
CALL(nvmlSystemGetCudaDriverVersion_v2, (int* version), *version = TheCard().cuda_version)
CALL(nvmlDeviceGetCount_v2, (unsigned* count), *count = TheCard().count)
CALL(nvmlDeviceGetHandleByPciBusId_v2, (const char*, uint64_t* device), *device = 16)
CALL(nvmlDeviceGetComputeRunningProcesses, (void*, unsigned* count), *count = 0)
// No fabric joins the devices.
CALL(nvmlDeviceGetGpuFabricInfoV, (), return 3)
// clang-format on

}  // namespace bfc::hollow
