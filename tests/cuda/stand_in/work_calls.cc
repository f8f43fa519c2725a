// Entry points for the work that touches memory: fills, copies and launches.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/kernels.h"
#include "tests/cuda/stand_in/machine.h"
#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/streams.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda::stand_in {
namespace {

using Pieces = std::vector<std::span<char>>;

// As on a card, the host gets only so far ahead of the kernels.
constexpr size_t kLaunchQueueDepth = 1024;

// The memory that `stream` is about to use, on behalf of `device`. It stays
// mapped while work on it is pending. A race is only reported, so that the
// damage can be seen.
Pieces Use(Machine& machine, Streams::Id stream, const Access& access,
           Device device) {
  if (!machine.streams.IsCapturing(stream) &&
      machine.streams.Races(stream, access)) {
    ReportViolation("race", "another stream still has work on this memory");
  }
  return machine.memory.Resolve(device, access.address, access.bytes,
                                access.staged);
}

Pieces Use(Machine& machine, Streams::Id stream, const Access& access) {
  return Use(machine, stream, access, machine.streams.DeviceOf(stream));
}

// Work that is checked, and changes no byte.
void Touch(Machine& machine, Streams::Id stream, std::vector<Access> accesses) {
  for (const Access& access : accesses) Use(machine, stream, access);
  machine.streams.Enqueue(stream, std::move(accesses), [] {});
  machine.streams.LimitQueue(stream, kLaunchQueueDepth);
}

void Gather(const Pieces& pieces, char* to) {
  for (const std::span<char> piece : pieces) {
    to = std::ranges::copy(piece, to).out;
  }
}

void Scatter(const char* from, const Pieces& pieces) {
  for (const std::span<char> piece : pieces) {
    std::memcpy(piece.data(), from, piece.size());
    from += piece.size();
  }
}

bool MovesBytes(const Machine& machine) {
  return machine.keeps_contents || !machine.in_runtime_call;
}

void Fill(Machine& machine, Streams::Id stream, const Access& write,
          int value) {
  if (!MovesBytes(machine)) return Touch(machine, stream, {write});
  machine.streams.Enqueue(stream, {write},
                          [value, pieces = Use(machine, stream, write)] {
                            for (const std::span<char> piece : pieces) {
                              std::memset(piece.data(), value, piece.size());
                            }
                          });
}

struct End {
  DevicePointer address;
  Device device;  // The one that has to reach it.
};

void CopyOnDevices(Machine& machine, Streams::Id stream, End to, End from,
                   size_t bytes) {
  const Access read = {from.address, bytes, false, true};
  const Access write = {to.address, bytes, true, true};
  machine.streams.Enqueue(stream, {read, write},
                          [bytes, moves = MovesBytes(machine),
                           source = Use(machine, stream, read, from.device),
                           target = Use(machine, stream, write, to.device)] {
                            if (!moves) return;
                            std::vector<char> staging(bytes);
                            Gather(source, staging.data());
                            Scatter(staging.data(), target);
                          });
}

void CopyToHost(Machine& machine, Streams::Id stream, char* to,
                const Access& read) {
  if (MovesBytes(machine)) {
    machine.streams.Finish(stream);
    return Gather(Use(machine, stream, read), to);
  }
  Touch(machine, stream, {read});
  std::memset(to, 0, read.bytes);
}

void CopyFromHost(Machine& machine, Streams::Id stream, const Access& write,
                  const char* from) {
  if (!MovesBytes(machine)) return Touch(machine, stream, {write});
  machine.streams.Enqueue(stream, {write},
                          [staging = std::vector(from, from + write.bytes),
                           target = Use(machine, stream, write)] {
                            Scatter(staging.data(), target);
                          });
}

void Copy(Machine& machine, Streams::Id stream, char* to, const char* from,
          size_t bytes) {
  const auto target = reinterpret_cast<DevicePointer>(to);
  const auto source = reinterpret_cast<DevicePointer>(from);
  if (IsOnHost(target) && IsOnHost(source)) {
    std::copy_n(from, bytes, to);
  } else if (IsOnHost(target)) {
    CopyToHost(machine, stream, to, {source, bytes, false, true});
  } else if (IsOnHost(source)) {
    CopyFromHost(machine, stream, {target, bytes, true, true}, from);
  } else {
    const Device device = machine.streams.DeviceOf(stream);
    CopyOnDevices(machine, stream, {target, device}, {source, device}, bytes);
  }
}

struct Shape {
  unsigned x, y, z;
};
struct LaunchConfiguration {
  Shape grid, block;
  size_t shared_bytes;
  StreamHandle stream;
};
thread_local LaunchConfiguration next_launch;

}  // namespace

Result cuMemsetD8Async(DevicePointer address, unsigned char value, size_t bytes,
                       StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    Fill(machine, machine.Find(stream), {address, bytes}, value);
  });
}

Result cuMemcpyDtoDAsync_v2(DevicePointer to, DevicePointer from, size_t bytes,
                            StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    const Streams::Id id = machine.Find(stream);
    const Device device = machine.streams.DeviceOf(id);
    CopyOnDevices(machine, id, {to, device}, {from, device}, bytes);
  });
}

Result cuMemcpyDtoH_v2(void* to, DevicePointer from, size_t bytes) {
  return Call(__func__, [&](Machine& machine) {
    CopyToHost(machine, machine.Find(nullptr), static_cast<char*>(to),
               {from, bytes, false});
  });
}

STAND_IN_EXPORT Result cudaMemsetAsync(DevicePointer address, int value,
                                       size_t bytes, StreamHandle stream) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    Fill(machine, machine.Find(stream), {address, bytes}, value);
  });
}

STAND_IN_EXPORT Result cudaMemset(DevicePointer address, int value,
                                  size_t bytes) {
  return cudaMemsetAsync(address, value, bytes, nullptr);
}

STAND_IN_EXPORT Result cudaMemcpyAsync(char* to, const char* from, size_t bytes,
                                       int /*kind*/, StreamHandle stream) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    Copy(machine, machine.Find(stream), to, from, bytes);
  });
}

STAND_IN_EXPORT Result cudaMemcpy(char* to, const char* from, size_t bytes) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    Copy(machine, machine.Find(nullptr), to, from, bytes);
    machine.streams.Finish(machine.Find(nullptr));
  });
}

STAND_IN_EXPORT Result cudaMemcpyPeerAsync(DevicePointer to, Device to_device,
                                           DevicePointer from,
                                           Device from_device, size_t bytes,
                                           StreamHandle stream) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    CopyOnDevices(machine, machine.Find(stream), {to, to_device},
                  {from, from_device}, bytes);
  });
}

STAND_IN_EXPORT Result cudaLaunchKernel(const void* kernel, Shape /*grid*/,
                                        Shape /*block*/, void** arguments,
                                        size_t /*shared_bytes*/,
                                        StreamHandle stream) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    Touch(machine, machine.Find(stream), AccessesOfLaunch(kernel, arguments));
  });
}

STAND_IN_EXPORT Result cudaLaunchKernelExC(const LaunchConfiguration* launch,
                                           const void* kernel,
                                           void** arguments) {
  return cudaLaunchKernel(kernel, {}, {}, arguments, 0, launch->stream);
}

// A graph's handle is also its executable's.
STAND_IN_EXPORT Result cudaGraphLaunch(Streams::Id graph, StreamHandle stream) {
  return RuntimeCall(__func__, [&](Machine& machine) {
    Touch(machine, machine.Find(stream), machine.streams.AccessesOf(graph));
  });
}

// NOLINTBEGIN(bugprone-reserved-identifier): the code of nvcc calls these.
STAND_IN_EXPORT void __cudaRegisterFunction(void** /*module*/,
                                            const void* kernel,
                                            const char* name) {
  RegisterKernel(kernel, name);
}

STAND_IN_EXPORT int __cudaPushCallConfiguration(Shape grid, Shape block,
                                                size_t shared_bytes,
                                                StreamHandle stream) {
  next_launch = {grid, block, shared_bytes, stream};
  return 0;
}

STAND_IN_EXPORT int __cudaPopCallConfiguration(Shape* grid, Shape* block,
                                               size_t* shared_bytes,
                                               StreamHandle* stream) {
  *grid = next_launch.grid;
  *block = next_launch.block;
  *shared_bytes = next_launch.shared_bytes;
  *stream = next_launch.stream;
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace bfc::internal::cuda::stand_in
