#include "tests/formats/reading.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dump/formats/parts/input.h"
#include "dump/formats/read.h"

namespace bfc {
namespace {

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace

std::string BytesOf(const std::string& path) {
  return Must(Must(Input::Open(path)).TakeAll());
}

std::string Sample(std::string_view name) {
  return BytesOf(absl::StrCat(kSamples, name));
}

std::string ScratchPath(std::string_view name) {
  return absl::StrCat(std::getenv("TEST_TMPDIR"), "/", name);
}

Contents MustRead(std::string bytes) {
  Input input = Input::FromMemory(std::move(bytes), "in");
  return Must(Read(input));
}

std::string Refusal(std::string bytes) {
  Input input = Input::FromMemory(std::move(bytes), "in");
  const absl::Status status = Read(input).status();
  return status.ok() ? "accepted" : std::string(status.message());
}

std::string Events(const History& history) {
  std::string text;
  for (const Event& event : history.events) {
    if (!text.empty()) text += ' ';
    if (event.kind == Event::Kind::kFree) {
      absl::StrAppend(&text, "f", event.buffer);
    } else {
      absl::StrAppend(&text, event.kind == Event::Kind::kAllocate ? "a" : "b",
                      event.buffer, ":", history.buffers[event.buffer].bytes);
    }
  }
  return text;
}

Totals TotalsOf(const History& history) {
  const auto require = [](bool promise) {
    if (!promise) throw std::logic_error("the history breaks a promise");
  };
  Totals totals;
  uint64_t live_bytes = 0;
  std::vector<Event::Kind> last_event;
  for (const Event& event : history.events) {
    const Buffer& buffer = history.buffers.at(event.buffer);
    require(buffer.name < history.names.size());
    if (event.kind == Event::Kind::kFree) {
      const Event::Kind birth =
          std::exchange(last_event.at(event.buffer), event.kind);
      require(birth != Event::Kind::kFree);
      if (birth == Event::Kind::kLiveAtStart) continue;
      ++totals.frees;
      live_bytes -= buffer.bytes;
      continue;
    }
    require(event.buffer == last_event.size());
    last_event.push_back(event.kind);
    if (event.kind == Event::Kind::kLiveAtStart) {
      require(totals.allocations == 0);
      continue;
    }
    ++totals.allocations;
    live_bytes += buffer.bytes;
    totals.peak = std::max(totals.peak, live_bytes);
  }
  require(history.ids.empty() || history.ids.size() == history.buffers.size());
  return totals;
}

}  // namespace bfc
