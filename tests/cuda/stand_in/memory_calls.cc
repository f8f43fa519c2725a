// Entry points that take, map and give back memory.
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/machine.h"
#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/refusal.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda::stand_in {
namespace {

Device DeviceAt(const Machine& machine, const Location& location) {
  if (!machine.virtual_memory) throw Refusal{Result::kNotSupported};
  Require(location.type == kLocationDevice, "the location must be a device");
  return machine.Checked(location.id);
}

Device DeviceOf(const Machine& machine,
                const AllocationProperties& properties) {
  Require(properties.type == kAllocationPinned, "memory must be pinned");
  Require(properties.rdma_capable == 0 || machine.refuses_rdma,
          "RDMA needs the device's support");
  return DeviceAt(machine, properties.location);
}

void RequireUnused(const Machine& machine, DevicePointer address,
                   size_t bytes) {
  Require(!machine.streams.IsInUse(address, bytes),
          "no work may be pending on memory that is taken away");
}

void GetInfo(Machine& machine, size_t& free_bytes, size_t& total_bytes) {
  total_bytes = machine.memory.device_bytes();
  free_bytes = total_bytes - machine.memory.used_bytes(machine.CurrentDevice());
}

void Free(Machine& machine, DevicePointer address) {
  machine.CurrentDevice();
  RequireUnused(machine, address, machine.memory.AllocationBytes(address));
  machine.memory.Free(address);
}

}  // namespace

Result cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes) {
  return Call(__func__, [&](Machine& machine) {
    GetInfo(machine, *free_bytes, *total_bytes);
  });
}

Result cuMemAlloc_v2(DevicePointer* address, size_t bytes) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeDuringCapture();
    *address = machine.memory.Alloc(machine.CurrentDevice(), bytes);
  });
}

Result cuMemFree_v2(DevicePointer address) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeDuringCapture();
    Free(machine, address);
  });
}

Result cuMemAllocAsync(DevicePointer* address, size_t bytes,
                       StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    *address = machine.memory.Alloc(
        machine.streams.DeviceOf(machine.Find(stream)), bytes);
  });
}

Result cuMemFreeAsync(DevicePointer address, StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.Finish(machine.Find(stream));
    Free(machine, address);
  });
}

Result cuDeviceGetDefaultMemPool(PoolHandle* pool, Device /*device*/) {
  return Call(__func__, [&](Machine&) { *pool = nullptr; });
}

Result cuMemPoolSetAttribute(PoolHandle /*pool*/, int attribute,
                             void* /*value*/) {
  return Call(__func__, [&](Machine&) {
    if (attribute != kPoolReleaseThreshold)
      throw Refusal{Result::kNotSupported};
  });
}

Result cuMemGetAllocationGranularity(size_t* granularity,
                                     const AllocationProperties* properties,
                                     int /*option*/) {
  return Call(__func__, [&](Machine& machine) {
    DeviceOf(machine, *properties);
    *granularity = kGranularity;
  });
}

Result cuMemAddressReserve(DevicePointer* address, size_t bytes,
                           size_t alignment, DevicePointer /*hint*/,
                           uint64_t flags) {
  return Call(__func__, [&](Machine& machine) {
    Require(flags == 0, "flags must be 0");
    if (machine.refuses_virtual_memory) throw Refusal{Result::kNotSupported};
    *address = machine.memory.Reserve(bytes, alignment);
  });
}

Result cuMemAddressFree(DevicePointer address, size_t bytes) {
  return Call(__func__, [&](Machine& machine) {
    machine.memory.Unreserve(address, bytes);
  });
}

Result cuMemCreate(MemoryHandle* handle, size_t bytes,
                   const AllocationProperties* properties, uint64_t flags) {
  return Call(__func__, [&](Machine& machine) {
    Require(flags == 0, "flags must be 0");
    // cuda.h does not promise that this is safe, but PyTorch counts on it.
    if (machine.held_by_runtime.empty()) machine.RequireSafeDuringCapture();
    if (machine.refuses_virtual_memory) throw Refusal{Result::kNotSupported};
    DeviceOf(machine, *properties);
    if ((properties->requested_handle_types & ~kShareThroughFile) != 0) {
      throw Refusal{Result::kNotSupported};
    }
    *handle = machine.memory.Create(bytes, *properties);
  });
}

Result cuMemRelease(MemoryHandle handle) {
  return Call(__func__,
              [&](Machine& machine) { machine.memory.Release(handle); });
}

Result cuMemMap(DevicePointer address, size_t bytes, size_t offset,
                MemoryHandle handle, uint64_t flags) {
  return Call(__func__, [&](Machine& machine) {
    Require(offset == 0 && flags == 0, "offset and flags must be 0");
    machine.memory.Map(address, bytes, handle);
  });
}

Result cuMemUnmap(DevicePointer address, size_t bytes) {
  return Call(__func__, [&](Machine& machine) {
    RequireUnused(machine, address, bytes);
    machine.memory.Unmap(address, bytes);
  });
}

Result cuMemSetAccess(DevicePointer address, size_t bytes,
                      const AccessDescription* descriptions, size_t count) {
  return Call(__func__, [&](Machine& machine) {
    for (const AccessDescription& access : std::span(descriptions, count)) {
      if (access.flags != kAccessReadWrite)
        throw Refusal{Result::kNotSupported};
      const Device device = DeviceAt(machine, access.location);
      Require(machine.has_peers || device == machine.memory.OwnerOf(address),
              "only a peer can be given access", Result::kInvalidDevice);
      machine.memory.SetAccess(address, bytes, device);
    }
  });
}

STAND_IN_EXPORT Result cudaMalloc(DevicePointer* address, size_t bytes) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    machine.RequireSafeDuringCapture();
    *address = machine.memory.Alloc(machine.CurrentDevice(), bytes, 0);
  });
}

STAND_IN_EXPORT Result cudaFree(DevicePointer address) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    machine.CurrentDevice();
    if (address == 0) return;
    machine.streams.FinishDevice(machine.memory.OwnerOf(address));
    Free(machine, address);
  });
}

STAND_IN_EXPORT Result cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    GetInfo(machine, *free_bytes, *total_bytes);
  });
}

// Memory that is shared between processes has the same size in both, but not
// the same contents.
struct IpcHandle {
  size_t bytes;
  char unused[56];
};

STAND_IN_EXPORT Result cuMemExportToShareableHandle(void* file,
                                                    MemoryHandle handle,
                                                    int type, uint64_t flags) {
  return Call(__func__, [&](Machine& machine) {
    Require(type == kShareThroughFile && flags == 0, "the type must be a file");
    const size_t bytes = machine.memory.SharedBytes(handle);
    const int descriptor = memfd_create("stand-in", MFD_CLOEXEC);
    if (ftruncate(descriptor, bytes) != 0) throw Refusal{Result::kUnknown};
    *static_cast<int*>(file) = descriptor;
  });
}

STAND_IN_EXPORT Result cuMemImportFromShareableHandle(MemoryHandle* handle,
                                                      void* file, int type) {
  return Call(__func__, [&](Machine& machine) {
    const off_t bytes = lseek(reinterpret_cast<intptr_t>(file), 0, SEEK_END);
    Require(type == kShareThroughFile && bytes > 0,
            "the file must come from an export");
    *handle = machine.memory.Create(bytes, {.requested_handle_types = type});
  });
}

STAND_IN_EXPORT Result cudaIpcGetMemHandle(IpcHandle* handle,
                                           DevicePointer address) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    *handle = {machine.memory.AllocationBytes(address)};
  });
}

STAND_IN_EXPORT Result cudaIpcOpenMemHandle(DevicePointer* address,
                                            IpcHandle handle) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    *address = machine.memory.Alloc(machine.CurrentDevice(), handle.bytes);
  });
}

STAND_IN_EXPORT Result cudaIpcCloseMemHandle(DevicePointer address) {
  return cudaFree(address);
}

}  // namespace bfc::internal::cuda::stand_in
