#include "cli/conversion.h"

#include <algorithm>
#include <string>
#include <vector>

#include "allocator/state/state.h"
#include "dump/model/history.h"

namespace bfc::cli {

std::vector<std::string> LossesOf(const History& history, Target target) {
  const auto any_event = [&history](auto test) {
    return std::ranges::any_of(history.events, test);
  };
  const auto any_buffer = [&history](auto test) {
    return std::ranges::any_of(history.buffers, test);
  };
  std::vector<std::string> losses;
  const auto lose = [&losses](bool has, const char* what) {
    if (has) losses.emplace_back(what);
  };

  lose(history.allocator_name && target != Target::kChrome,
       "the allocator's name");
  lose(history.framework != Framework::kUnknown, "which framework it was");
  lose(history.stacks != nullptr, "the stacks, which tell lines and kinds");
  lose(history.pytorch.has_value(),
       "PyTorch's settings, segments, private pools and addresses");
  if (target == Target::kTrace) return losses;

  lose(history.frees_unknown,
       "that the frees are unknown: every buffer will seem to live for ever");
  lose(history.hides_live_at_start,
       "that older buffers are missing, which makes the peak a lower bound");
  lose(history.cut,
       "that the history is cut, which makes the peak a lower bound");
  lose(!history.failures.empty(), "the requests that failed");
  lose(!history.ids.empty(), "the buffers' ids: they are numbered from 1");
  lose(any_event([](const Event& event) { return event.stream != kNoStream; }),
       "streams");
  lose(any_event(&Event::thread), "threads");
  if (target == Target::kChrome) {
    lose(any_buffer(&Buffer::alignment), "alignments");
    return losses;
  }
  lose(any_buffer(&Buffer::name), "operator names");
  lose(history.has_steps, "steps");
  const auto frees =
      std::ranges::count(history.events, Event::Kind::kFree, &Event::kind);
  lose(any_event([](const Event& event) {
         return event.kind == Event::Kind::kLiveAtStart;
       }),
       "which buffers were alive at the start: they are allocated first");
  lose(frees < std::ssize(history.buffers),
       "which buffers were never freed: they are freed last");
  return losses;
}

std::vector<std::string> LossesOf(const State& state) {
  if (state.complete) return {};
  return {
      "the chunks that the input lacks; bfc knows that the list is not whole, "
      "but TensorFlow's tools do not"};
}

}  // namespace bfc::cli
