// The CUDA runtime's entry points for devices, streams, events and graphs. A
// function declares only the leading parameters that it reads.
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>

#include "adapters/hollow/card.h"
#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/machine.h"
#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/refusal.h"
#include "tests/cuda/stand_in/streams.h"

#define RUNTIME(name, parameters, ...)                                   \
  STAND_IN_EXPORT Result name parameters {                               \
    return RuntimeCall(                                                  \
        #name, [&]([[maybe_unused]] Machine& machine) { __VA_ARGS__; }); \
  }

namespace bfc::internal::cuda::stand_in {
namespace {

using hollow::KernelAttributes;
using hollow::TheCard;
using Id = Streams::Id;

constexpr auto kPeerAccessAlreadyEnabled = static_cast<Result>(704);

void EnablePeer(Machine& machine, Device owner) {
  Require(machine.has_peers, "only a peer can be given access",
          Result::kInvalidDevice);
  if (!machine.memory.EnablePeer(machine.CurrentDevice(), owner)) {
    throw Refusal{kPeerAccessAlreadyEnabled};
  }
}

void* EntryPoint(const std::string& name) {
  void* function = dlsym(RTLD_DEFAULT, (name + "_v2").c_str());
  if (function == nullptr) function = dlsym(RTLD_DEFAULT, name.c_str());
  if (function != nullptr) return function;
  return reinterpret_cast<void*>(+[] { return Result::kNotSupported; });
}

void RequireDone(bool done) {
  if (!done) throw Refusal{Result::kNotReady};
}

// The start of cudaPointerAttributes.
struct PointerAttributes {
  int type = 0;  // Unregistered; 2 is a device.
  Device device = 0;
};

}  // namespace

STAND_IN_EXPORT Result cudaGetLastError() {
  return std::exchange(ThisThread().last_runtime_error, Result::kSuccess);
}

STAND_IN_EXPORT Result cudaPeekAtLastError() {
  return ThisThread().last_runtime_error;
}

STAND_IN_EXPORT Result cudaDriverGetVersion(int* version) {
  *version = TheCard().cuda_version;
  return Result::kSuccess;
}

STAND_IN_EXPORT Result cuDriverGetVersion(int* version) {
  return cudaDriverGetVersion(version);
}

STAND_IN_EXPORT Result cudaGetDriverEntryPoint(const char* name,
                                               void** function,
                                               uint64_t /*flags*/,
                                               int* outcome) {
  *function = EntryPoint(name);
  if (outcome != nullptr) *outcome = 0;
  return Result::kSuccess;
}

STAND_IN_EXPORT Result cudaGetDriverEntryPointByVersion(const char* name,
                                                        void** function,
                                                        unsigned /*version*/,
                                                        uint64_t flags,
                                                        int* outcome) {
  return cudaGetDriverEntryPoint(name, function, flags, outcome);
}

// clang-format off
RUNTIME(cudaGetDeviceCount, (int* count), *count = machine.devices)
RUNTIME(cudaSetDevice, (Device device), machine.SetDevice(device))
RUNTIME(cudaGetDevice, (Device* device),
        *device = ThisThread().contexts.empty() ? 0 : machine.CurrentDevice())
RUNTIME(cudaGetDeviceProperties_v2, (hollow::DeviceProperties<12>* properties),
        *properties = {TheCard(), machine.memory.device_bytes()})
RUNTIME(cudaDeviceGetAttribute, (int* value, int attribute),
        *value = hollow::AttributeValue(TheCard(), attribute))
RUNTIME(cudaDeviceSynchronize, (),
        machine.streams.FinishDevice(machine.CurrentDevice()))
RUNTIME(cudaDeviceCanAccessPeer, (int* can, Device device, Device owner),
        *can = machine.has_peers && device != owner)
RUNTIME(cudaDeviceEnablePeerAccess, (Device owner), EnablePeer(machine, owner))

RUNTIME(cudaHostAlloc, (void** pointer, size_t bytes),
        if (posix_memalign(pointer, 4096, bytes) != 0) throw Refusal{Result::kOutOfMemory})
RUNTIME(cudaFreeHost, (void* pointer), std::free(pointer))
RUNTIME(cudaHostRegister, ())
RUNTIME(cudaHostUnregister, ())
RUNTIME(cudaPointerGetAttributes, (PointerAttributes* out, DevicePointer address),
        *out = IsOnHost(address) ? PointerAttributes{}
                                 : PointerAttributes{2, machine.memory.OwnerOf(address)})

RUNTIME(cudaDeviceGetStreamPriorityRange, (int* least, int* greatest),
        *least = 0, *greatest = -5)
RUNTIME(cudaStreamGetPriority, (StreamHandle, int* priority), *priority = 0)
RUNTIME(cudaStreamCreate, (Id* stream),
        *stream = machine.streams.CreateStream(machine.CurrentDevice()))
RUNTIME(cudaStreamCreateWithFlags, (Id* stream),
        *stream = machine.streams.CreateStream(machine.CurrentDevice()))
RUNTIME(cudaStreamCreateWithPriority, (Id* stream),
        *stream = machine.streams.CreateStream(machine.CurrentDevice()))
RUNTIME(cudaStreamDestroy, (StreamHandle stream),
        machine.streams.DestroyStream(machine.Find(stream)))
RUNTIME(cudaStreamQuery, (StreamHandle stream),
        RequireDone(machine.streams.IsIdle(machine.Find(stream))))
RUNTIME(cudaStreamSynchronize, (StreamHandle stream),
        machine.streams.Finish(machine.Find(stream)))
RUNTIME(cudaStreamWaitEvent, (StreamHandle stream, Id event),
        machine.streams.MakeWait(machine.Find(stream), event))

RUNTIME(cudaEventCreate, (Id* event),
        *event = machine.streams.CreateEvent(machine.CurrentDevice()))
RUNTIME(cudaEventCreateWithFlags, (Id* event),
        *event = machine.streams.CreateEvent(machine.CurrentDevice()))
RUNTIME(cudaIpcOpenEventHandle, (Id* event),
        *event = machine.streams.CreateEvent(machine.CurrentDevice()))
RUNTIME(cudaIpcGetEventHandle, ())
RUNTIME(cudaEventDestroy, (Id event), machine.streams.DestroyEvent(event))
RUNTIME(cudaEventRecord, (Id event, StreamHandle stream),
        machine.streams.Record(event, machine.Find(stream)))
RUNTIME(cudaEventRecordWithFlags, (Id event, StreamHandle stream),
        machine.streams.Record(event, machine.Find(stream)))
RUNTIME(cudaEventQuery, (Id event),
        machine.RequireSafeDuringCapture(), RequireDone(machine.streams.HasHappened(event)))
RUNTIME(cudaEventSynchronize, (Id event),
        machine.RequireSafeDuringCapture(), machine.streams.FinishEvent(event))
RUNTIME(cudaEventElapsedTime, (float* milliseconds), *milliseconds = 1)

RUNTIME(cudaThreadExchangeStreamCaptureMode, (int* mode),
        std::swap(*mode, ThisThread().capture_mode))
RUNTIME(cudaStreamBeginCapture, (StreamHandle stream),
        machine.streams.BeginCapture(machine.Find(stream)))
RUNTIME(cudaStreamEndCapture, (StreamHandle stream, Id* graph),
        *graph = machine.streams.EndCapture(machine.Find(stream)))
RUNTIME(cudaStreamIsCapturing, (StreamHandle stream, int* status),
        *status = machine.streams.IsCapturing(machine.Find(stream)))
RUNTIME(cudaStreamGetCaptureInfo_v2, (StreamHandle stream, int* status, Id* graph),
        const Id capture = machine.streams.CaptureOf(machine.Find(stream));
        *status = capture != 0;
        if (graph != nullptr) *graph = capture)
RUNTIME(cudaGraphGetNodes, (Id, void*, size_t* count), *count = 1)
RUNTIME(cudaGraphInstantiate, (Id* executable, Id graph), *executable = graph)
RUNTIME(cudaGraphInstantiateWithFlags, (Id* executable, Id graph), *executable = graph)
RUNTIME(cudaGraphDestroy, ())
RUNTIME(cudaGraphExecDestroy, ())

RUNTIME(cudaFuncSetAttribute, ())
RUNTIME(cudaFuncGetAttributes, (KernelAttributes* out), *out = KernelAttributes(TheCard()))
RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks), *blocks = 2)
RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, (int* blocks), *blocks = 2)
// clang-format on

}  // namespace bfc::internal::cuda::stand_in
