#include "dump/model/history.h"

#include <cstddef>
#include <cstdint>

namespace bfc {

void MakeFatalRequest(History& history) {
  if (!history.died || history.fatal_event) return;
  const FailedRequest& failure = history.failures.back();
  history.fatal_event = failure.events;
  history.events.insert(
      history.events.begin() + static_cast<ptrdiff_t>(failure.events),
      {.buffer = static_cast<uint32_t>(history.buffers.size()),
       .step = failure.step,
       .stream = failure.stream,
       .thread = failure.thread});
  history.buffers.push_back(failure.request);
  if (!history.ids.empty()) history.ids.emplace_back("(failed)");
}

}  // namespace bfc
