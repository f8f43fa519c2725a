// Entry points for devices and contexts.
#include <cstdint>
#include <cstdio>
#include <utility>

#include "adapters/hollow/card.h"
#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/machine.h"
#include "tests/cuda/stand_in/refusal.h"

namespace bfc::internal::cuda::stand_in {
namespace {

Context ContextOf(Device device) {
  return reinterpret_cast<Context>(static_cast<intptr_t>(device) + 1);
}

Device DeviceOf(Context context) {
  return static_cast<Device>(reinterpret_cast<intptr_t>(context) - 1);
}

int Attribute(const Machine& machine, int attribute) {
  constexpr int kSharesThroughFiles = 103;
  switch (attribute) {
    case kAttributeVirtualMemory:
    case kSharesThroughFiles:
      return machine.virtual_memory;
    case kAttributeRdmaWithVirtualMemory:
      return machine.refuses_rdma;
    default:
      return hollow::AttributeValue(hollow::TheCard(), attribute);
  }
}

}  // namespace

Result cuInit(unsigned flags) {
  return Call(__func__, [&](Machine& machine) {
    Require(flags == 0, "flags must be 0");
    machine.Start();
  });
}

Result cuGetErrorName(Result result, const char** name) {
  *name = result == Result::kOutOfMemory ? "CUDA_ERROR_OUT_OF_MEMORY"
          : result == Result::kNoDevice  ? "CUDA_ERROR_NO_DEVICE"
          : result == Result::kUnknown   ? "CUDA_ERROR_UNKNOWN"
                                         : nullptr;
  return *name == nullptr ? Result::kInvalidValue : Result::kSuccess;
}

STAND_IN_EXPORT Result cuGetErrorString(Result result, const char** text) {
  if (!Ok(cuGetErrorName(result, text))) *text = "refused by the stand-in";
  return Result::kSuccess;
}

Result cuDeviceGetCount(int* count) {
  return Call(__func__, [&](Machine& machine) { *count = machine.devices; });
}

Result cuDeviceGet(Device* device, int ordinal) {
  return Call(__func__,
              [&](Machine& machine) { *device = machine.Checked(ordinal); });
}

Result cuDeviceGetName(char* name, int size, Device device) {
  return Call(__func__, [&](Machine& machine) {
    std::snprintf(name, size, "stand-in %d (not a GPU)",
                  machine.Checked(device));
  });
}

Result cuDeviceGetAttribute(int* value, int attribute, Device device) {
  return Call(__func__, [&](Machine& machine) {
    machine.Checked(device);
    *value = Attribute(machine, attribute);
  });
}

Result cuDevicePrimaryCtxRetain(Context* context, Device device) {
  return Call(__func__, [&](Machine& machine) {
    ++machine.context_holds[machine.Checked(device)];
    *context = ContextOf(device);
  });
}

Result cuDevicePrimaryCtxRelease_v2(Device device) {
  return Call(__func__, [&](Machine& machine) {
    Require(machine.context_holds[device] > 0, "the context must be retained");
    --machine.context_holds[device];
  });
}

Result cuCtxPushCurrent_v2(Context context) {
  return Call(__func__, [&](Machine& machine) {
    ThisThread().contexts.push_back(machine.Checked(DeviceOf(context)));
  });
}

Result cuCtxPopCurrent_v2(Context* context) {
  return Call(__func__, [&](Machine& machine) {
    const Device device = machine.CurrentDevice();
    ThisThread().contexts.pop_back();
    if (context != nullptr) *context = ContextOf(device);
  });
}

Result cuCtxGetCurrent(Context* context) {
  return Call(__func__, [&](Machine&) {
    const auto& contexts = ThisThread().contexts;
    *context = contexts.empty() ? nullptr : ContextOf(contexts.back());
  });
}

STAND_IN_EXPORT Result cuCtxSetCurrent(Context context) {
  return Call(__func__,
              [&](Machine& machine) { machine.SetDevice(DeviceOf(context)); });
}

STAND_IN_EXPORT Result cuCtxGetDevice(Device* device) {
  return Call(__func__,
              [&](Machine& machine) { *device = machine.CurrentDevice(); });
}

STAND_IN_EXPORT Result cuDevicePrimaryCtxGetState(Device device,
                                                  unsigned* flags,
                                                  int* active) {
  return Call(__func__, [&](Machine& machine) {
    *flags = 0;
    *active = machine.context_holds[machine.Checked(device)] > 0;
  });
}

STAND_IN_EXPORT Result cuCtxRecordEvent(Context context, EventHandle event) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.RecordDevice(reinterpret_cast<Streams::Id>(event),
                                 machine.Checked(DeviceOf(context)));
  });
}

Result cuCtxSynchronize() {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.FinishDevice(machine.CurrentDevice());
  });
}

Result cuThreadExchangeStreamCaptureMode(int* mode) {
  return Call(__func__,
              [&](Machine&) { std::swap(*mode, ThisThread().capture_mode); });
}

}  // namespace bfc::internal::cuda::stand_in
