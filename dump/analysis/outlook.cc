#include "dump/analysis/outlook.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dump/model/history.h"

namespace bfc {
namespace {

using Events = std::span<const Event>;

// The events before the failure, a step at a time. The last is the fatal step.
std::vector<Events> StepsBefore(const History& history,
                                const FailedRequest& failure) {
  Events rest(history.events.data(), failure.events);
  while (!rest.empty() && rest[0].kind == Event::Kind::kLiveAtStart) {
    rest = rest.subspan(1);
  }
  std::vector<Events> steps;
  while (!rest.empty()) {
    size_t count = 1;
    while (count < rest.size() && rest[count].step == rest[0].step) ++count;
    steps.push_back(rest.first(count));
    rest = rest.subspan(count);
  }
  if (steps.empty() || steps.back()[0].step != failure.step) {
    steps.emplace_back();
  }
  return steps;
}

// Buffers that outlive the failure, such as an optimizer's state, are left out:
// the fatal step has them already.
uint64_t RiseIn(const History& history, Events events,
                const std::vector<bool>& freed) {
  int64_t rise = 0;
  int64_t most = 0;
  for (const Event& event : events) {
    if (!freed[event.buffer]) continue;
    const auto bytes =
        static_cast<int64_t>(history.buffers[event.buffer].bytes);
    rise += event.kind == Event::Kind::kFree ? -bytes : bytes;
    most = std::max(most, rise);
  }
  return most;
}

}  // namespace

std::optional<uint64_t> LikelyMoreBytes(const History& history) {
  if (!history.died) return std::nullopt;
  const FailedRequest& failure = history.failures.back();
  std::vector<bool> freed(history.buffers.size());
  for (size_t i = 0; i < failure.events; ++i) {
    const Event& event = history.events[i];
    freed[event.buffer] = event.kind == Event::Kind::kFree;
  }
  // The same request is the one with as many of its name before it in its step.
  const auto has_its_name = [&](const Event& event) {
    return event.kind == Event::Kind::kAllocate &&
           history.buffers[event.buffer].name == failure.request.name;
  };
  std::vector<Events> steps = StepsBefore(history, failure);
  const auto namesakes = std::ranges::count_if(steps.back(), has_its_name);
  steps.pop_back();

  // The step whose request is nearest in size says most. The first comes last,
  // since it also sets the job up.
  std::optional<uint64_t> more;
  double least_distance = INFINITY;
  for (size_t i = steps.size(); i-- > 0;) {
    if (i == 0 && more) break;
    auto to_skip = namesakes;
    const auto same = std::ranges::find_if(steps[i], [&](const Event& event) {
      return has_its_name(event) && to_skip-- == 0;
    });
    if (same == steps[i].end()) continue;
    const double scale = (static_cast<double>(failure.request.bytes) + 1) /
                         (history.buffers[same->buffer].bytes + 1);
    constexpr double kMostScale = 16;  // Beyond that, it is another request.
    const double distance = std::max(scale, 1 / scale);
    if (distance >= std::min(least_distance, kMostScale)) continue;
    least_distance = distance;
    const double rise = RiseIn(history, {same + 1, steps[i].end()}, freed);
    more = static_cast<uint64_t>(std::min(rise * scale, 0x1p62));
  }
  return more;
}

}  // namespace bfc
