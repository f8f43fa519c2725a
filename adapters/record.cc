#include "adapters/record.h"

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "allocator/engine/engine.h"
#include "tensor/trace_recorder.h"

namespace bfc::internal {
namespace {

struct Recordings {
  std::mutex mutex;
  // Every path so far. A recording that has ended is null.
  std::map<std::string, std::unique_ptr<TraceRecorder>> by_path;
};

Recordings& AllRecordings() {
  static absl::NoDestructor<Recordings> recordings;
  return *recordings;
}

void Close(std::unique_ptr<TraceRecorder> recorder) {
  const absl::Status status = recorder ? recorder->Close() : absl::OkStatus();
  if (!status.ok()) std::cerr << "bfc: record: " << status.message() << '\n';
}

void CloseAll() {
  const std::lock_guard lock(AllRecordings().mutex);
  for (auto& [path, recorder] : AllRecordings().by_path)
    Close(std::move(recorder));
}

// An inner launcher's variable comes before an outer one's.
uint32_t Rank() {
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                           "LOCAL_RANK", "SLURM_PROCID"}) {
    const char* value = std::getenv(name);
    if (uint32_t rank = 0; value != nullptr && absl::SimpleAtoi(value, &rank))
      return rank;
  }
  return 0;
}

// The extensions pick the format, so they stay last.
std::string Numbered(std::filesystem::path path, int number) {
  const std::string gzip = path.extension() == ".gz" ? ".gz" : "";
  if (!gzip.empty()) path.replace_extension();
  return path.replace_extension(
      absl::StrCat(number, path.extension().string(), gzip));
}

}  // namespace

absl::Status RecordForLife(Allocator& allocator, const std::string& path,
                           bool keep_earlier) {
  const std::string filled = absl::StrReplaceAll(
      path,
      {{"{pid}", absl::StrCat(getpid())}, {"{rank}", absl::StrCat(Rank())}});
  Recordings& all = AllRecordings();
  const std::lock_guard lock(all.mutex);
  if (all.by_path.empty()) std::atexit(CloseAll);
  std::string chosen = filled;
  for (int number = 2;
       all.by_path.contains(chosen) && (keep_earlier || all.by_path[chosen]);
       ++number) {
    chosen = Numbered(filled, number);
  }
  auto recorder = TraceRecorder::Start(allocator, chosen);
  if (!recorder.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("option record: ", recorder.status().message()));
  }
  auto& slot = all.by_path[chosen] = *std::move(recorder);
  EngineOf(allocator).companion =
      std::shared_ptr<void>(nullptr, [&slot](void* /*nothing*/) {
        const std::lock_guard closing(AllRecordings().mutex);
        Close(std::move(slot));
      });
  return absl::OkStatus();
}

}  // namespace bfc::internal
