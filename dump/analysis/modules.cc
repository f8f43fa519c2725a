#include "dump/analysis/modules.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "allocator/state/provenance.h"
#include "dump/analysis/stack_names.h"

namespace bfc {
namespace {

bool IsMethod(const Frame& frame) {
  return frame.function == "forward" || frame.function == "__init__";
}

// Sorts the lines of methods into modules: two lines belong to one if the same
// line of another method has called both.
class Methods {
 public:
  explicit Methods(const Stacks& stacks)
      : stacks_(stacks), leaders_(stacks.frames.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    // The method's call that each call is in, or 0.
    std::vector<uint32_t> within(stacks.calls.size());
    absl::flat_hash_map<
        std::tuple<uint32_t, std::string_view, std::string_view>, uint32_t>
        first_lines;
    for (size_t call = 1; call < stacks.calls.size(); ++call) {
      const auto [caller, line] = stacks.calls[call];
      const Frame& frame = stacks.frames[line];
      within[call] = IsMethod(frame) ? call : within[caller];
      // One line of a container calls modules of every class.
      if (!IsMethod(frame) || IsContainer(within[caller])) continue;
      const uint32_t site = within[caller] != 0
                                ? stacks.calls[within[caller]].frame
                                : stacks.frames.size() + caller;
      const auto first =
          first_lines.try_emplace({site, frame.file, frame.function}, line);
      leaders_[Leader(line)] = Leader(first.first->second);
    }
    for (size_t line = 0; line < leaders_.size(); ++line) {
      const int64_t number = stacks.frames[line].line;
      auto& [low, high] =
          spans_.try_emplace(Leader(line), Span{number, number}).first->second;
      low = std::min(low, number);
      high = std::max(high, number);
    }
  }

  std::string Name(uint32_t line) {
    const Frame& frame = stacks_.frames[line];
    const auto [low, high] = spans_.at(Leader(line));
    return absl::StrCat(PythonModule(frame), ":", low,
                        low == high ? "" : absl::StrCat("-", high), " ",
                        frame.function);
  }

 private:
  struct Span {
    int64_t low = 0;
    int64_t high = 0;
  };

  bool IsContainer(uint32_t call) const {
    return call != 0 && stacks_.Innermost(call).file.ends_with("/container.py");
  }

  uint32_t Leader(uint32_t line) {
    while (leaders_[line] != line) {
      line = leaders_[line] = leaders_[leaders_[line]];
    }
    return line;
  }

  const Stacks& stacks_;
  std::vector<uint32_t> leaders_;  // By frame.
  absl::flat_hash_map<uint32_t, Span> spans_;
};

// From the frame that adapters/python/bfc/_module_names.py adds.
std::string_view OwnName(const Stacks& stacks, uint32_t stack) {
  for (; stack != 0; stack = stacks.calls[stack].caller) {
    const Frame& frame = stacks.Innermost(stack);
    if (frame.file == "/torch/nn/Module.py") return frame.function;
  }
  return "";
}

std::string NameOf(const Stacks& stacks, uint32_t stack, Methods& methods) {
  if (const std::string_view own = OwnName(stacks, stack); !own.empty()) {
    return std::string(own);
  }
  uint32_t pytorchs_method = 0;
  const Frame* innermost = nullptr;
  for (; stack != 0; stack = stacks.calls[stack].caller) {
    const Frame& frame = stacks.Innermost(stack);
    if (innermost == nullptr && !frame.file.empty() &&
        frame.function != "__torch_function__") {
      innermost = &frame;
    }
    if (!IsMethod(frame)) continue;
    if (!IsPyTorchs(frame)) return methods.Name(stacks.calls[stack].frame);
    if (pytorchs_method == 0) pytorchs_method = stack;
  }
  if (pytorchs_method != 0) {
    return methods.Name(stacks.calls[pytorchs_method].frame);
  }
  return innermost == nullptr ? "" : PythonModule(*innermost);
}

}  // namespace

std::vector<std::string> ModuleNames(const Stacks& stacks,
                                     std::span<const uint32_t> wanted) {
  Methods methods(stacks);
  std::vector<std::string> names;
  names.reserve(wanted.size());
  for (const uint32_t stack : wanted) {
    names.push_back(NameOf(stacks, stack, methods));
  }
  return names;
}

}  // namespace bfc
