#include "dump/formats/parts/stack_table.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "allocator/state/provenance.h"
#include "dump/formats/parts/limits.h"

namespace bfc {
namespace {

// One long string may be shared by any number of frames.
constexpr size_t kMostCharacters = 1024;

// Parts of the paths of code that the user did not write.
constexpr std::string_view kLibraries[] = {
    "site-packages/", "dist-packages/", "/lib/python3", "/lib64/python3",
    "/Lib/", "<frozen ",
    // Generated or downloaded as the job runs.
    "<eval_with_key>", "/torchinductor_", "/transformers_modules/",
    // Not installed, but run from their sources.
    "/torch/_", "/torch/amp/", "/torch/autograd/", "/torch/cuda/",
    "/torch/distributed/", "/torch/functional.py", "/torch/nn/",
    "/torch/optim/", "/torch/serialization.py", "/torch/utils/", "/bfc/_"};

bool IsLibrary(std::string_view file) {
  return std::ranges::any_of(kLibraries, [file](std::string_view part) {
    return absl::StrContains(file, part);
  });
}

}  // namespace

uint32_t StackTable::PythonFrame(std::string_view file, int64_t line,
                                 std::string_view function) {
  file.remove_prefix(file.size() - std::min(file.size(), kMostCharacters));
  std::string path(file);
  std::ranges::replace(path, '\\', '/');
  const bool installed = IsLibrary(path);
  return Intern({installed ? Frame::Code::kLibrary : Frame::Code::kUser,
                 std::move(path), line,
                 std::string(function.substr(0, kMostCharacters))});
}

uint32_t StackTable::NativeFrame(Frame::Code code, std::string_view name) {
  return Intern(
      {.code = code, .function = std::string(name.substr(0, kMostCharacters))});
}

uint32_t StackTable::Intern(Frame frame) {
  if (frames_.size() == kFrameLimit.most) {
    status_.Update(kFrameLimit.Exceeded());
    return 0;
  }
  const auto [entry, added] = frames_.try_emplace(
      {frame.file, frame.line, frame.function}, frames_.size());
  if (added) stacks_->frames.push_back(std::move(frame));
  return entry->second;
}

uint32_t StackTable::Call(uint32_t caller, uint32_t frame) {
  if (calls_.size() == kCallLimit.most) status_.Update(kCallLimit.Exceeded());
  if (!status_.ok()) return 0;
  const auto [entry, added] =
      calls_.try_emplace({caller, frame}, stacks_->calls.size());
  if (added) stacks_->calls.push_back({caller, frame});
  return entry->second;
}

std::shared_ptr<const Stacks> StackTable::Share() const {
  return calls_.empty() ? nullptr : stacks_;
}

}  // namespace bfc
