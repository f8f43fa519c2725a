#include "dump/formats/logs/log.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/copies.h"
#include "dump/formats/logs/histories.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/logs/reports.h"
#include "dump/formats/logs/scanner.h"
#include "dump/formats/logs/writers.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"

namespace bfc {
namespace {

std::string KindOf(const Contents& contents) {
  if (contents.states.empty()) {
    return contents.histories.empty() ? "log" : "TensorFlow __LOG_MEMORY__ log";
  }
  const State& first = contents.states.front();
  if (!first.circumstances.library.empty()) {
    return first.circumstances.library + " out-of-memory log";
  }
  switch (first.framework) {
    case Framework::kUnknown:
      return "out-of-memory log";
    case Framework::kJax:
      return "JAX out-of-memory log";
    case Framework::kBfc:
    case Framework::kPyTorch:
      return "PyTorch out-of-memory log";
    case Framework::kOnnxRuntime:
      return "ONNX Runtime out-of-memory log";
    default:
      return "TensorFlow out-of-memory log";
  }
}

}  // namespace

absl::StatusOr<Contents> ReadLog(Input& input) {
  internal::logs::Scanner scanner;
  for (std::string_view line; input.ReadLine(line);) {
    scanner.AddLine(line, !input.line_end().empty());
    if (!scanner.status().ok()) return scanner.status();
  }
  internal::logs::Log log = std::move(scanner).Finish();
  IdentifyWriters(log);
  DropCopies(log);

  Contents contents;
  absl::Status status = AddReports(log, contents);
  if (status.ok()) status = AddHistories(log, contents);
  if (!status.ok()) return status;
  contents.kind = KindOf(contents);
  return contents;
}

}  // namespace bfc
