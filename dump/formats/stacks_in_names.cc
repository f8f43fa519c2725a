#include "dump/formats/stacks_in_names.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/formats/parts/limits.h"
#include "dump/formats/parts/name_table.h"
#include "dump/formats/parts/stack_table.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

constexpr std::string_view kSeparator = " @ ";

struct Place {
  std::string_view file;
  int64_t line = 0;
  std::string_view function;
};

// "FILE:LINE FUNCTION". Only the file may hold spaces and colons.
std::optional<Place> ParsePlace(std::string_view text) {
  const size_t colon = text.rfind(':');
  const size_t space = text.find(' ', colon);
  int64_t line = 0;
  if (colon == 0 || space == text.npos ||
      !absl::SimpleAtoi(text.substr(colon + 1, space - colon - 1), &line)) {
    return std::nullopt;
  }
  return Place{text.substr(0, colon), line, text.substr(space + 1)};
}

// Empty unless all that follows the operator is frames.
std::vector<Place> PlacesIn(std::string_view name) {
  std::vector<Place> places;
  const size_t at = name.find(kSeparator);
  if (at == name.npos) return places;
  for (const std::string_view text :
       absl::StrSplit(name.substr(at + kSeparator.size()), kSeparator)) {
    const std::optional<Place> place = ParsePlace(text);
    if (!place || places.size() + 1 == kDepthLimit.most) return {};
    places.push_back(*place);
  }
  return places;
}

bool HasFrames(const std::vector<std::string>& names) {
  return std::ranges::any_of(
      names, [](const std::string& name) { return !PlacesIn(name).empty(); });
}

struct Parts {
  std::string_view op_name;
  uint32_t stack = 0;
};

Parts Split(std::string_view name, StackTable& table) {
  const std::vector<Place> places = PlacesIn(name);
  Parts parts = {places.empty() ? name : name.substr(0, name.find(kSeparator))};
  for (size_t i = places.size(); i-- > 0;) {
    const auto& [file, line, function] = places[i];
    parts.stack =
        table.Call(parts.stack, table.PythonFrame(file, line, function));
  }
  const bool is_node = absl::StrContains(parts.op_name, "Backward") ||
                       parts.op_name.ends_with("AccumulateGrad");
  if (is_node || (!places.empty() && !parts.op_name.empty())) {
    parts.stack = table.Call(parts.stack,
                             table.NativeFrame(is_node ? Frame::Code::kAutograd
                                                       : Frame::Code::kOperator,
                                               parts.op_name));
  }
  return parts;
}

// Replaces a list of names, and tells what became of each.
class Renaming {
 public:
  Renaming(std::vector<std::string>& names, StackTable& table) {
    NameTable shorter;
    for (const std::string& name : names) {
      const Parts parts = Split(name, table);
      fates_.emplace_back(shorter.Intern(parts.op_name), parts.stack);
    }
    names = std::move(shorter).Take();
  }

  void Apply(uint32_t& name, Provenance& provenance) const {
    provenance.stack = fates_[name].second;
    name = fates_[name].first;
  }

 private:
  std::vector<std::pair<uint32_t, uint32_t>> fates_;
};

}  // namespace

absl::Status TakeStacksFromNames(Contents& contents) {
  StackTable table;
  for (History& history : contents.histories) {
    if (history.stacks || !HasFrames(history.names)) continue;
    const Renaming renaming(history.names, table);
    for (Buffer& buffer : history.buffers) {
      renaming.Apply(buffer.name, buffer.provenance);
    }
    for (FailedRequest& failure : history.failures) {
      renaming.Apply(failure.request.name, failure.request.provenance);
    }
    history.stacks = table.Share();
  }
  for (State& state : contents.states) {
    if (state.stacks ||
        (!HasFrames(state.names) && PlacesIn(state.failed_op_name).empty())) {
      continue;
    }
    const Renaming renaming(state.names, table);
    for (Chunk& chunk : state.chunks) {
      renaming.Apply(chunk.op_name, chunk.provenance);
    }
    const Parts failed = Split(state.failed_op_name, table);
    state.failed_op_name.resize(failed.op_name.size());
    state.failed_stack = failed.stack;
    state.stacks = table.Share();
  }
  return table.status();
}

}  // namespace bfc
