// Devices, contexts, streams, events and graphs.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "adapters/hollow/card.h"
#include "adapters/hollow/device.h"
#include "adapters/hollow/entry_points.h"

namespace bfc::hollow {
namespace {

constexpr uint64_t kContext = 16;
constexpr int kInvalidDevice = 101;

// One capture at a time, which every stream but the default one joins.
std::atomic<uint64_t> capture = 0;

bool IsCapturing(uint64_t stream) { return stream != 0 && capture != 0; }

int Attribute(int attribute) {
  constexpr int kVirtualMemory = 102;
  return attribute == kVirtualMemory ? 1 : AttributeValue(TheCard(), attribute);
}

thread_local int current_device = 0;

}  // namespace

uint64_t Setting(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::strtoull(text, nullptr, 10);
}

const Card& TheCard() {
  static const Card kCard = [] {
    Card card;
    if (const char* name = std::getenv("BFC_HOLLOW_NAME")) card.name = name;
    const auto read = [](const char* variable, int& value) {
      value = static_cast<int>(Setting(variable, value));
    };
    read("BFC_HOLLOW_COUNT", card.count);
    read("BFC_HOLLOW_CAPABILITY", card.capability);
    read("BFC_HOLLOW_MULTIPROCESSORS", card.multiprocessors);
    read("BFC_HOLLOW_CUDA_VERSION", card.cuda_version);
    return card;
  }();
  return kCard;
}

HOLLOW_EXPORT uint64_t hollow_calls() { return calls; }
HOLLOW_EXPORT uint64_t hollow_waits() { return waits; }
HOLLOW_EXPORT void hollow_observe(Observer function) { observer = function; }

// clang-format off
NOTHING(cuInit) NOTHING(cuDevicePrimaryCtxRelease_v2) NOTHING(cuCtxPushCurrent_v2)
NOTHING(cuCtxPopCurrent_v2) NOTHING(cuCtxSetCurrent) NOTHING(cuCtxSetLimit)
NOTHING(cudaDeviceEnablePeerAccess) NOTHING(cudaDeviceSetLimit) NOTHING(cudaProfilerStart)
NOTHING(cudaProfilerStop) NOTHING(cudaGetLastError) NOTHING(cudaPeekAtLastError)
WAIT(cuCtxSynchronize) WAIT(cudaDeviceSynchronize)
CALL(cuDeviceGetCount, (int* count), *count = TheCard().count)
CALL(cudaGetDeviceCount, (int* count), *count = TheCard().count)
CALL(cuDeviceGet, (int* device, int ordinal), *device = ordinal)
CALL(cuCtxGetDevice, (int* device), *device = current_device)
CALL(cudaGetDevice, (int* device), *device = TheCard().count == 1 ? 0 : current_device)
CALL(cudaSetDevice, (int device),
     if (device >= TheCard().count) return kInvalidDevice; current_device = device)
CALL(cuDriverGetVersion, (int* version), *version = TheCard().cuda_version)
CALL(cudaDriverGetVersion, (int* version), *version = TheCard().cuda_version)
CALL(cudaRuntimeGetVersion, (int* version), *version = TheCard().cuda_version)
CALL(cuDevicePrimaryCtxRetain, (uint64_t* context), *context = kContext)
CALL(cuCtxGetCurrent, (uint64_t* context), *context = kContext)
CALL(cuDevicePrimaryCtxGetState, (int device, unsigned* flags, int* active),
     *flags = 0, *active = device == 0)
CALL(cuCtxGetLimit, (size_t* limit), *limit = 0)
CALL(cuDeviceGetAttribute, (int* value, int attribute), *value = Attribute(attribute))
CALL(cudaDeviceGetAttribute, (int* value, int attribute), *value = Attribute(attribute))
CALL(cudaGetDeviceProperties_v2, (DeviceProperties<12>* out), *out = {TheCard(), TotalBytes()})
CALL(cudaGetDeviceProperties, (DeviceProperties<13>* out), *out = {TheCard(), TotalBytes()})
CALL(cudaDeviceGetPCIBusId, (char* text, int size), std::snprintf(text, size, "0000:00:00.0"))
CALL(cudaDeviceCanAccessPeer, (int* can), *can = 0)
CALL(cuGetErrorName, (int, const char** name), *name = "CUDA_ERROR_UNKNOWN")
CALL(cuGetErrorString, (int, const char** text), *text = "refused by the hollow device")
TEXT(cudaGetErrorName, "cudaErrorUnknown")
HOLLOW_EXPORT const char* cudaGetErrorString(int error) {
  if (error == kOutOfMemory) return "out of memory";
  return error == kInvalidDevice ? "invalid device ordinal" : "refused by the hollow device";
}

HANDLE(cudaStreamCreate) HANDLE(cudaStreamCreateWithFlags) HANDLE(cudaStreamCreateWithPriority)
NOTHING(cudaStreamDestroy) NOTHING(cudaStreamQuery) NOTHING(cudaStreamWaitEvent)
NOTHING(cuStreamQuery) NOTHING(cuStreamWaitEvent)
WAIT(cudaStreamSynchronize) WAIT(cuStreamSynchronize)
CALL(cudaDeviceGetStreamPriorityRange, (int* least, int* greatest), *least = 0, *greatest = -5)
CALL(cudaStreamGetPriority, (void*, int* priority), *priority = 0)
CALL(cudaLaunchHostFunc, (void*, void (*function)(void*), void* data), function(data))
CALL(cudaStreamAddCallback, (void* stream, void (*function)(void*, int, void*), void* data),
     function(stream, 0, data))

HANDLE(cudaEventCreate) HANDLE(cudaEventCreateWithFlags) HANDLE(cuEventCreate)
NOTHING(cudaEventDestroy) NOTHING(cudaEventRecord) NOTHING(cudaEventRecordWithFlags)
NOTHING(cudaEventQuery) NOTHING(cuEventDestroy_v2) NOTHING(cuEventRecord) NOTHING(cuEventQuery)
WAIT(cudaEventSynchronize) WAIT(cuEventSynchronize)
// Long enough that a benchmark which repeats for a set time soon ends.
CALL(cudaEventElapsedTime, (float* milliseconds), *milliseconds = 25)
CALL(cudaEventElapsedTime_v2, (float* milliseconds), *milliseconds = 25)

NOTHING(cudaThreadExchangeStreamCaptureMode) NOTHING(cuThreadExchangeStreamCaptureMode)
CALL(cudaStreamBeginCapture, (), capture = NewHandle())
CALL(cudaStreamEndCapture, (uint64_t, uint64_t* graph), *graph = capture.exchange(0))
CALL(cuStreamIsCapturing, (uint64_t stream, int* status), *status = IsCapturing(stream))
CALL(cudaStreamIsCapturing, (uint64_t stream, int* status), *status = IsCapturing(stream))
CALL(cudaStreamGetCaptureInfo, (uint64_t stream, int* status, uint64_t* id),
     *status = IsCapturing(stream); if (id != nullptr) *id = capture)
CALL(cudaStreamGetCaptureInfo_v2, (uint64_t stream, int* status, uint64_t* id),
     *status = IsCapturing(stream); if (id != nullptr) *id = capture)
CALL(cudaGraphGetNodes, (void*, void*, size_t* count), *count = 1)
HANDLE(cudaGraphInstantiate) HANDLE(cudaGraphInstantiateWithFlags)
NOTHING(cudaGraphLaunch) NOTHING(cudaGraphDestroy) NOTHING(cudaGraphExecDestroy)
NOTHING(cudaGraphDebugDotPrint)
// clang-format on

}  // namespace bfc::hollow
