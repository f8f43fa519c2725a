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

// For _options.py.
struct OptionSummary {
  int backing;
  int device;  // -1 unless it was named.
  bool pages_by_default;
  bool names_paged;
  bool names_limit;
  bool names_dump;
};

extern "C" {

// Of `text` on top of BFC_CONF. It makes no allocator, which could start CUDA.
BFC_EXPORT int bfc_python_read_options(const char* text,
                                       OptionSummary* summary) {
  return Guarded([&] {
    const absl::StatusOr<Options> options = ParseOverEnvironment(text);
    if (!options.ok()) return options.status();
    *summary = {
        .backing = static_cast<int>(options->backing),
        .device = options->cuda_device_named ? options->cuda_device : -1,
        .pages_by_default =
            !options->growth && options->policy == Policy::kCompact,
        .names_paged = options->growth == Growth::kPaged,
        .names_limit = options->limit.has_value(),
        .names_dump = !options->dump_on_failure.empty()};
    return absl::OkStatus();
  });
}

// Unlike the dump_on_failure option, `dump_path` may hold a comma, as the names
// of experiments often do.
BFC_EXPORT bfc_allocator* bfc_python_create_dumping(const char* options,
                                                    const char* dump_path) {
  Hooks hooks;
  DumpAtFailure(dump_path, hooks);
  return NewHandle(CreateAllocator(options, std::move(hooks)));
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
