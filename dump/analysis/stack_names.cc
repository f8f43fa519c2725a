#include "dump/analysis/stack_names.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "allocator/state/provenance.h"

namespace bfc {
namespace {

std::string_view BaseName(std::string_view file) {
  return file.substr(file.rfind('/') + 1);
}

std::string LineOf(const Frame& frame) {
  return absl::StrCat(BaseName(frame.file), ":", frame.line);
}

}  // namespace

std::string_view KindName(TensorKind kind) {
  constexpr std::array kNames = {"other", "weights", "gradients", "optimizer",
                                 "activations"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view KindLabel(TensorKind kind) {
  return kind == TensorKind::kOptimizer ? "optimizer state" : KindName(kind);
}

std::string FrameLabel(const Frame& frame) {
  return frame.file.empty() ? frame.function
                            : absl::StrCat(LineOf(frame), " ", frame.function);
}

std::string PythonModule(const Frame& frame) {
  constexpr std::string_view kPackages = "-packages/";
  std::string_view path = frame.file;
  if (const size_t at = path.rfind(kPackages); at != path.npos) {
    path.remove_prefix(at + kPackages.size());
  } else if (IsPyTorchs(frame)) {
    path.remove_prefix(path.rfind("/torch/") + 1);
  } else {
    path = BaseName(path);
  }
  absl::ConsumeSuffix(&path, ".py");
  absl::ConsumeSuffix(&path, "/__init__");
  return absl::StrReplaceAll(path, {{"/", "."}});
}

bool IsPyTorchs(const Frame& frame) {
  return frame.code == Frame::Code::kLibrary &&
         absl::StrContains(frame.file, "/torch/");
}

Site SiteOf(const Stacks& stacks, uint32_t stack) {
  Site site;
  const Frame* what = nullptr;
  const Frame* where = nullptr;
  for (; stack != 0; stack = stacks.calls[stack].caller) {
    const Frame& frame = stacks.Innermost(stack);
    if (frame.code == Frame::Code::kUser) {
      site.user = &frame;
      site.line = LineOf(frame);
      break;
    }
    // It only hands the call on.
    if (frame.function == "__torch_function__") continue;
    if (what == nullptr || (frame.code == Frame::Code::kAutograd &&
                            what->code == Frame::Code::kOperator)) {
      what = &frame;
    } else if (frame.code != Frame::Code::kLibrary ||
               what->code == Frame::Code::kAutograd) {
      continue;
    } else if (where == nullptr) {
      // A line of a model says more than one of PyTorch's, which in turn says
      // more than an operator alone.
      if (what->code == Frame::Code::kOperator ||
          (IsPyTorchs(*what) && !IsPyTorchs(frame))) {
        where = &frame;
      }
    } else if (IsPyTorchs(*where) && !IsPyTorchs(frame)) {
      where = &frame;
    }
  }
  if (what != nullptr) site.call = FrameLabel(*what);
  if (where != nullptr) absl::StrAppend(&site.call, " < ", FrameLabel(*where));
  return site;
}

}  // namespace bfc
