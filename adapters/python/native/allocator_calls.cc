// What the Python package needs of an allocator beyond bfc.h. Names that start
// with bfc_python_ are private to the package, which ships its own library.
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "adapters/c/handle.h"
#include "adapters/create.h"
#include "allocator/allocator.h"
#include "allocator/options.h"
#include "bfc/bfc.h"
#include "dump/formats/memory_dump.h"
#include "tensor/trace_recorder.h"

namespace bfc::internal {
extern "C" {

// Unlike the dump_on_failure option, `dump_path` may hold a comma, as the names
// of experiments often do.
BFC_EXPORT bfc_allocator* bfc_python_create_dumping(const char* options,
                                                    const char* dump_path) {
  Hooks hooks;
  DumpAtFirstFailure(dump_path, hooks);
  return NewHandle(CreateAllocator(options, std::move(hooks)));
}

BFC_EXPORT int bfc_python_is_cuda(bfc_allocator* handle) {
  return handle->allocator->options().backing == BackingKind::kCuda;
}

// The extension picks the format.
BFC_EXPORT int bfc_python_write_state(bfc_allocator* handle, const char* path) {
  return Guarded(handle, [&](Allocator& allocator) {
    return WriteMemoryDump(allocator.Snapshot(), path);
  });
}

BFC_EXPORT TraceRecorder* bfc_python_start_recording(bfc_allocator* handle,
                                                     const char* path) {
  TraceRecorder* recorder = nullptr;
  Guarded(handle, [&](Allocator& allocator) {
    auto started = TraceRecorder::Start(allocator, path);
    if (started.ok()) recorder = started->release();
    return started.status();
  });
  return recorder;
}

BFC_EXPORT int bfc_python_stop_recording(TraceRecorder* recorder) {
  return Report(std::unique_ptr<TraceRecorder>(recorder)->Close());
}

}  // extern "C"
}  // namespace bfc::internal
