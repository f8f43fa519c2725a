#include "dump/formats/read.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "dump/formats/lifetime_csv.h"
#include "dump/formats/logs/log.h"
#include "dump/formats/parts/check_state.h"
#include "dump/formats/proto_file.h"
#include "dump/formats/pytorch/profile.h"
#include "dump/formats/pytorch/snapshot.h"
#include "dump/formats/stacks_in_names.h"
#include "dump/formats/trace_csv.h"

namespace bfc {
namespace {

constexpr std::string_view kNothingFound =
    "no memory data found. Looked for: an out-of-memory log or message of "
    "PyTorch, JAX, TensorFlow, ONNX Runtime, vLLM, CuPy, RMM, Paddle, "
    "TensorRT, llama.cpp, NumPy or Ray; __LOG_MEMORY__ lines; a "
    "MemoryDump, RunMetadata, StepStats or XSpace (.xplane.pb); a PyTorch CUDA "
    "snapshot or profiler trace; a trace CSV with the header op,id,bytes; a "
    "lifetime CSV with the header id,lower,upper,size";

struct Packing {
  std::string_view magic;
  std::string_view name;
  std::string_view remedy;
};

// Only gzip is read. These would otherwise pass for a log with nothing in it.
constexpr auto kPackings = std::to_array<Packing>({
    {"PK\x03\x04", "a zip archive",
     "unpack it with `unzip`, and name the folder. (A file from torch.save is "
     "a zip too, but holds no memory data)"},
    {"\xFD"
     "7zXZ",
     "compressed with xz", "use `xz -dc FILE | bfc analyze -`"},
    {"BZh", "compressed with bzip2", "use `bzip2 -dc FILE | bfc analyze -`"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd",
     "use `zstd -dc FILE | bfc analyze -`"},
    {"\x04\x22\x4D\x18", "compressed with lz4",
     "use `lz4 -dc FILE | bfc analyze -`"},
    {"7z\xBC\xAF\x27\x1C", "a 7z archive",
     "unpack it with `7z x`, and name the folder"},
});

// Gives a snapshot's failure what only the error's text knows: the card's size,
// a cap, and the other processes. The message of any other failure, such as a
// library's, becomes a state of its own.
void AddSavedMessage(std::string message, Contents& snapshot) {
  Input input = Input::FromMemory(std::move(message));
  absl::StatusOr<Contents> log = ReadLog(input);
  if (!log.ok() || log->states.empty()) return;
  State& told = log->states.back();
  const std::string device =
      absl::StrReplaceAll(told.origin, {{"GPU ", "cuda:"}});
  const auto failure =
      std::ranges::find_if(snapshot.states, [&device](const State& state) {
        return state.stated.failed_request_bytes &&
               (device.empty() ||
                device.ends_with(state.allocator_name.value_or("")));
      });
  if (failure == snapshot.states.end() || !told.stated.device_bytes) {
    // Without figures, the allocator's own message adds nothing to its state.
    if (failure == snapshot.states.end() ||
        !told.circumstances.meaning.empty()) {
      snapshot.states.push_back(std::move(told));
    }
    return;
  }

  // The pool's own figures are exact in the snapshot, and rounded here.
  Figures& stated = failure->stated;
  stated.device_bytes = told.stated.device_bytes;
  stated.outside_bytes = told.stated.outside_bytes;
  stated.own_outside_bytes = told.stated.own_outside_bytes;
  if (told.stated.cap_bytes) {
    stated.limit_bytes = stated.cap_bytes = told.stated.cap_bytes;
    stated.room_bytes.reset();
  }
  failure->circumstances = std::move(told.circumstances);
  failure->circumstances.remarks.clear();
}

absl::StatusOr<Contents> ReadSnapshotAndMessage(Input& input) {
  std::string message;
  absl::StatusOr<Contents> contents = ReadSnapshot(input, message);
  if (contents.ok()) AddSavedMessage(std::move(message), *contents);
  return contents;
}

// A reader that finds nothing, and has nothing to say about that, returns empty
// contents.
absl::StatusOr<Contents> ReadByKind(Input& input, std::string_view head) {
  if (head.empty()) {
    return input.Error(absl::StrCat("the file is empty; ", kNothingFound));
  }
  for (const Packing& packing : kPackings) {
    if (!head.starts_with(packing.magic)) continue;
    return input.Error(absl::StrCat("the file is ", packing.name,
                                    ", and bfc reads only gzip; ",
                                    packing.remedy));
  }
  if (IsPickle(head)) return ReadSnapshotAndMessage(input);
  if (const auto kind = RecognizeProto(head)) return ReadProto(input, *kind);
  if (IsProfile(head)) return ReadProfile(input);
  if (IsTraceCsv(head)) return ReadTraceCsv(input);
  if (IsLifetimeCsv(head)) return ReadLifetimeCsv(input);
  // Whatever is nothing else may be a log.
  return ReadLog(input);
}

// Names the cause if the data is there, but under a title or a comment.
absl::Status NothingFound(const Input& input, std::string_view head) {
  constexpr int kLastLineTried = 20;
  for (int line = 2; line <= kLastLineTried; ++line) {
    const size_t end = head.find('\n');
    if (end == std::string_view::npos) break;
    head.remove_prefix(end + 1);
    if (RecognizeProto(head) || IsProfile(head)) {
      return input.ErrorAt(
          line, "a dump or profile begins here; remove the text around it");
    }
  }
  return input.Error(kNothingFound);
}

}  // namespace

absl::StatusOr<Contents> Read(Input& input) {
  const std::string head(input.Peek());
  absl::StatusOr<Contents> contents = ReadByKind(input, head);
  // A failed read looks to the parser like a cut file; this is the real cause.
  if (!input.status().ok()) return input.status();
  if (!contents.ok()) {
    const std::string_view message = contents.status().message();
    if (message.starts_with(input.name() + ":")) return contents;
    return input.Error(message);
  }
  if (contents->states.empty() && contents->histories.empty() &&
      contents->notes.empty()) {
    return NothingFound(input, head);
  }
  for (const State& state : contents->states) {
    if (const absl::Status status = CheckState(state); !status.ok()) {
      return input.Error(status.message());
    }
  }
  if (const absl::Status status = TakeStacksFromNames(*contents);
      !status.ok()) {
    return input.Error(status.message());
  }
  return contents;
}

absl::StatusOr<Contents> ReadFile(const std::string& path,
                                  Input::Progress progress) {
  absl::StatusOr<Input> input = Input::Open(path, std::move(progress));
  if (!input.ok()) return input.status();
  return Read(*input);
}

}  // namespace bfc
