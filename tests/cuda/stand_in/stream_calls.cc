// Entry points for streams, events and the work that is queued on them.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/machine.h"
#include "tests/cuda/stand_in/refusal.h"
#include "tests/cuda/stand_in/streams.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda::stand_in {
namespace {

using Pieces = std::vector<std::span<char>>;

Streams::Id IdOf(EventHandle event) {
  return reinterpret_cast<Streams::Id>(event);
}

// The memory that `stream` is about to use. It stays mapped while work on it is
// pending. A race is only reported, so that the damage can be seen.
Pieces Use(Machine& machine, Streams::Id stream, const Access& access) {
  if (machine.streams.Races(stream, access)) {
    ReportViolation("race", "another stream still has work on this memory");
  }
  return machine.memory.Resolve(machine.streams.DeviceOf(stream),
                                access.address, access.bytes);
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

}  // namespace

Result cuStreamCreate(StreamHandle* stream, unsigned /*flags*/) {
  return Call(__func__, [&](Machine& machine) {
    *stream = reinterpret_cast<StreamHandle>(
        machine.streams.CreateStream(machine.CurrentDevice()));
  });
}

Result cuStreamDestroy_v2(StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.DestroyStream(machine.Find(stream));
  });
}

Result cuStreamQuery(StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    if (!machine.streams.IsIdle(machine.Find(stream))) {
      throw Refusal{Result::kNotReady};
    }
  });
}

Result cuStreamSynchronize(StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeDuringCapture();
    machine.streams.Finish(machine.Find(stream));
  });
}

Result cuStreamWaitEvent(StreamHandle stream, EventHandle event,
                         unsigned /*flags*/) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.MakeWait(machine.Find(stream), IdOf(event));
  });
}

Result cuStreamBeginCapture_v2(StreamHandle stream, int /*mode*/) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.SetCapturing(machine.Find(stream), true);
  });
}

Result cuStreamEndCapture(StreamHandle stream, GraphHandle* graph) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.SetCapturing(machine.Find(stream), false);
    *graph = nullptr;
  });
}

Result cuStreamIsCapturing(StreamHandle stream, int* status) {
  return Call(__func__, [&](Machine& machine) {
    *status = machine.streams.IsCapturing(machine.Find(stream))
                  ? kCaptureStatusActive
                  : kCaptureStatusNone;
  });
}

Result cuEventCreate(EventHandle* event, unsigned /*flags*/) {
  return Call(__func__, [&](Machine& machine) {
    *event = reinterpret_cast<EventHandle>(
        machine.streams.CreateEvent(machine.CurrentDevice()));
  });
}

Result cuEventDestroy_v2(EventHandle event) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.DestroyEvent(IdOf(event));
  });
}

Result cuEventRecord(EventHandle event, StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.Record(IdOf(event), machine.Find(stream));
  });
}

Result cuEventQuery(EventHandle event) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeDuringCapture();
    if (!machine.streams.HasHappened(IdOf(event))) {
      throw Refusal{Result::kNotReady};
    }
  });
}

Result cuEventSynchronize(EventHandle event) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeDuringCapture();
    machine.streams.FinishEvent(IdOf(event));
  });
}

Result cuLaunchHostFunc(StreamHandle stream, HostFunction function,
                        void* argument) {
  return Call(__func__, [&](Machine& machine) {
    machine.streams.Enqueue(machine.Find(stream), {},
                            [=] { function(argument); });
  });
}

Result cuMemsetD8Async(DevicePointer address, unsigned char value, size_t bytes,
                       StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    const Streams::Id id = machine.Find(stream);
    const Access write = {address, bytes};
    machine.streams.Enqueue(id, {write},
                            [value, pieces = Use(machine, id, write)] {
                              for (const std::span<char> piece : pieces) {
                                std::memset(piece.data(), value, piece.size());
                              }
                            });
  });
}

Result cuMemcpyDtoDAsync_v2(DevicePointer to, DevicePointer from, size_t bytes,
                            StreamHandle stream) {
  return Call(__func__, [&](Machine& machine) {
    const Streams::Id id = machine.Find(stream);
    const Access read = {from, bytes, false};
    const Access write = {to, bytes};
    machine.streams.Enqueue(id, {read, write},
                            [bytes, source = Use(machine, id, read),
                             target = Use(machine, id, write)] {
                              std::vector<char> staging(bytes);
                              Gather(source, staging.data());
                              Scatter(staging.data(), target);
                            });
  });
}

Result cuMemcpyDtoH_v2(void* to, DevicePointer from, size_t bytes) {
  return Call(__func__, [&](Machine& machine) {
    const Streams::Id id = machine.Find(nullptr);
    machine.streams.Finish(id);
    Gather(Use(machine, id, {from, bytes, false}), static_cast<char*>(to));
  });
}

}  // namespace bfc::internal::cuda::stand_in
