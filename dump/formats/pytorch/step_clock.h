#ifndef BFC_DUMP_FORMATS_PYTORCH_STEP_CLOCK_H_
#define BFC_DUMP_FORMATS_PYTORCH_STEP_CLOCK_H_

#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace bfc {

// Tells the training step at any time from PyTorch's annotations: the
// profiler's own steps if there are any, else how often the optimizer has run.
class StepClock {
 public:
  // Both say whether the annotation is one that marks steps.
  bool Began(std::string_view annotation, double time) {
    int64_t step = 0;
    if (!absl::ConsumePrefix(&annotation, "ProfilerStep#") ||
        !absl::SimpleAtoi(annotation, &step)) {
      return false;
    }
    profiler_steps_[time] = step;
    return true;
  }
  bool Ended(std::string_view annotation, double time) {
    constexpr size_t kMostCharacters = 200;
    if (!annotation.starts_with("Optimizer.step#")) return false;
    annotation = annotation.substr(0, kMostCharacters);
    // A model may have several optimizers, each of which runs once a step.
    if (optimizer_.empty()) optimizer_ = annotation;
    if (annotation == optimizer_) optimizer_steps_[time] = 0;
    return true;
  }

  // Call once, between the last annotation and the first StepAt().
  void Number() {
    int64_t step = 0;
    for (auto& entry : optimizer_steps_) entry.second = ++step;
  }

  std::optional<int64_t> StepAt(double time) const {
    const auto& starts =
        profiler_steps_.empty() ? optimizer_steps_ : profiler_steps_;
    if (starts.empty()) return std::nullopt;
    const auto next = starts.upper_bound(time);
    if (next != starts.begin()) return std::prev(next)->second;
    return profiler_steps_.empty() ? 0 : next->second;
  }

 private:
  // From a step's start to its number.
  std::map<double, int64_t> profiler_steps_;
  std::map<double, int64_t> optimizer_steps_;
  std::string optimizer_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_STEP_CLOCK_H_
