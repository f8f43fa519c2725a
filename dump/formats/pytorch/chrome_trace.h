// Streams the events of a trace in Chrome's JSON format.
#ifndef BFC_DUMP_FORMATS_PYTORCH_CHROME_TRACE_H_
#define BFC_DUMP_FORMATS_PYTORCH_CHROME_TRACE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "dump/formats/parts/input.h"

namespace bfc {

// An item of "traceEvents" or "deviceProperties", as far as memory needs it.
struct ChromeRecord {
  std::string name;
  std::string category;
  double time = 0;  // In microseconds.
  double duration = 0;
  // Hashed where the file has text.
  std::optional<int64_t> process;
  std::optional<int64_t> thread;

  // From "args".
  std::optional<int64_t> bytes;
  std::optional<int64_t> address;
  std::optional<int64_t> device_type;
  std::optional<int64_t> device_id;
  std::optional<int64_t> total_allocated;
  std::optional<int64_t> total_reserved;

  // Of a device.
  std::optional<int64_t> id;
  std::optional<int64_t> capacity;
};

enum class ChromeTraceEnd : uint8_t { kWhole, kCut };

// Stops at the first error that `visit` returns.
absl::StatusOr<ChromeTraceEnd> ParseChromeTrace(
    Input& input, absl::FunctionRef<absl::Status(const ChromeRecord&)> visit);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_CHROME_TRACE_H_
