// The driver's entry points for streams and events.
#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/machine.h"
#include "tests/cuda/stand_in/refusal.h"
#include "tests/cuda/stand_in/streams.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda::stand_in {
namespace {

Streams::Id IdOf(EventHandle event) {
  return reinterpret_cast<Streams::Id>(event);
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
    machine.streams.BeginCapture(machine.Find(stream));
  });
}

Result cuStreamEndCapture(StreamHandle stream, GraphHandle* graph) {
  return Call(__func__, [&](Machine& machine) {
    *graph = reinterpret_cast<GraphHandle>(
        machine.streams.EndCapture(machine.Find(stream)));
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

}  // namespace bfc::internal::cuda::stand_in
