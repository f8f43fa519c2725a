#include "dump/formats/pytorch/frame_namer.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace bfc {
namespace {

// One long string may be shared by any number of frames.
constexpr size_t kMostCharacters = 200;

// "<stdin>" and "<ipython-input-3>" are Python too.
bool IsPython(std::string_view file) {
  return file.ends_with(".py") || file.ends_with(".ipynb") ||
         (file.starts_with('<') && file != "<unknown>");
}

bool IsPyTorchs(std::string_view file) {
  return absl::StrContains(file, "/torch/") ||
         absl::StrContains(file, "\\torch\\");
}

}  // namespace

FrameNamer::Frame FrameNamer::Describe(Pickle::Value frame) {
  std::string_view file = frame["filename"].string();
  file.remove_prefix(file.size() - std::min(file.size(), kMostCharacters));
  std::string_view function = frame["name"].string().substr(0, kMostCharacters);

  if (IsPython(file)) {
    return {IsPyTorchs(file) ? Kind::kPyTorch : Kind::kUser,
            names_.Intern(absl::StrCat(
                file.substr(file.find_last_of("/\\") + 1), ":",
                frame["line"].integer().value_or(0), " ", function))};
  }
  const auto scope = [&] {
    return function.substr(0, function.find_first_of(":("));
  };
  if (absl::ConsumePrefix(&function, "torch::autograd::")) {
    absl::ConsumePrefix(&function, "generated::");
    if (absl::StrContains(scope(), "Backward") || scope() == "AccumulateGrad") {
      return {Kind::kAutograd,
              names_.Intern(absl::StripSuffix(scope(), "_apply_functional"))};
    }
  }
  if (absl::ConsumePrefix(&function, "at::_ops::")) {
    return {Kind::kOperator, names_.Intern(absl::StrCat("aten::", scope()))};
  }
  return {};
}

uint32_t FrameNamer::NameOfNew(Pickle::Value frames) {
  Frame best;
  for (const Pickle::Value value : frames.items()) {
    const auto [entry, added] = frames_.try_emplace(value.id());
    if (added) entry->second = Describe(value);
    const Frame frame = entry->second;

    if (frame.kind == Kind::kUser) {
      if (best.kind < Kind::kAutograd) return frame.name;
      return names_.Intern(
          absl::StrCat(names_[best.name], " < ", names_[frame.name]));
    }
    // Of operators the outermost says most: the innermost is aten::empty.
    if (frame.kind > best.kind ||
        (frame.kind == best.kind && frame.kind == Kind::kOperator)) {
      best = frame;
    }
  }
  return best.name;
}

uint32_t FrameNamer::NameOf(Pickle::Value frames) {
  const auto [entry, added] = stacks_.try_emplace(frames.id());
  if (added) entry->second = NameOfNew(frames);
  return entry->second;
}

}  // namespace bfc
