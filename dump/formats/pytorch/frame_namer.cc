#include "dump/formats/pytorch/frame_namer.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "allocator/state/provenance.h"

namespace bfc {
namespace {

using enum Frame::Code;

// Python's own default limit on recursion.
constexpr size_t kMostFrames = 1000;
constexpr size_t kMostNativeCharacters = 200;

// "<stdin>" and "<ipython-input-3>" are Python too.
bool IsPython(std::string_view file) {
  return file.ends_with(".py") || file.ends_with(".ipynb") ||
         (file.starts_with('<') && file != "<unknown>");
}

std::string Label(const Frame& frame) {
  if (frame.file.empty()) return frame.function;
  return absl::StrCat(frame.file.substr(frame.file.rfind('/') + 1), ":",
                      frame.line, " ", frame.function);
}

}  // namespace

std::optional<uint32_t> FrameNamer::Describe(Pickle::Value frame) {
  const std::string_view file = frame["filename"].string();
  std::string_view function = frame["name"].string();
  if (IsPython(file)) {
    return table_.PythonFrame(file, frame["line"].integer().value_or(0),
                              function);
  }
  function = function.substr(0, kMostNativeCharacters);
  const auto scope = [&] {
    return function.substr(0, function.find_first_of(":("));
  };
  if (absl::ConsumePrefix(&function, "torch::autograd::")) {
    absl::ConsumePrefix(&function, "generated::");
    if (absl::StrContains(scope(), "Backward") || scope() == "AccumulateGrad") {
      return table_.NativeFrame(
          kAutograd, absl::StripSuffix(scope(), "_apply_functional"));
    }
  }
  if (absl::ConsumePrefix(&function, "at::_ops::")) {
    return table_.NativeFrame(kOperator, absl::StrCat("aten::", scope()));
  }
  return std::nullopt;
}

uint32_t FrameNamer::NameOf(uint32_t stack) {
  const Stacks& stacks = table_.stacks();
  const Frame* best = nullptr;
  for (; stack != 0; stack = stacks.calls[stack].caller) {
    const Frame& frame = stacks.Innermost(stack);
    const bool says_little = best == nullptr || best->code == kOperator;
    if (frame.file.empty() || absl::StrContains(frame.file, "/torch/")) {
      if (says_little || (best->file.empty() && !frame.file.empty())) {
        best = &frame;
      }
      continue;
    }
    return names_.Intern(says_little
                             ? Label(frame)
                             : absl::StrCat(Label(*best), " < ", Label(frame)));
  }
  return best == nullptr ? 0 : names_.Intern(Label(*best));
}

FrameNamer::Named FrameNamer::ReadNew(Pickle::Value frames) {
  const auto is_operator = [this](uint32_t frame) {
    return table_.stacks().frames[frame].code == kOperator;
  };
  kept_.clear();
  for (const Pickle::Value value : frames.items()) {
    const auto [entry, added] = frames_.try_emplace(value.id());
    if (added) entry->second = Describe(value);
    if (!entry->second) continue;
    const uint32_t frame = *entry->second;
    if (is_operator(frame) && !kept_.empty()) {
      // Of operators the outermost says most: the innermost is aten::empty.
      if (is_operator(kept_.back())) kept_.back() = frame;
    } else if (kept_.empty() || kept_.back() != frame) {
      kept_.push_back(frame);
    }
    if (kept_.size() == kMostFrames) break;
  }
  const auto [entry, added] = stacks_.try_emplace(kept_);
  if (added) {
    uint32_t stack = 0;
    for (size_t i = kept_.size(); i-- > 0;)
      stack = table_.Call(stack, kept_[i]);
    entry->second = {stack, NameOf(stack)};
  }
  return entry->second;
}

FrameNamer::Named FrameNamer::Read(Pickle::Value frames) {
  const auto [entry, added] = lists_.try_emplace(frames.items_id());
  if (added) entry->second = ReadNew(frames);
  return entry->second;
}

}  // namespace bfc
