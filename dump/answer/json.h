// The answers as JSON, which the page embeds too. docs/commands.md lists the
// keys, which are promised for good. Slow to compile: include it sparingly.
#ifndef BFC_DUMP_ANSWER_JSON_H_
#define BFC_DUMP_ANSWER_JSON_H_

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "allocator/state/figures.h"
#include "dump/answer/answer.h"
#include "dump/answer/fit_answer.h"
#include "dump/replay/replay.h"
#include "nlohmann/json.hpp"

namespace bfc {

using Json = nlohmann::ordered_json;

inline constexpr size_t kMostHolders = 20;

// `top` is how many holders each list may have.
Json ReportJson(const State& state, const StateExplanation& explanation,
                size_t top = kMostHolders);
Json TraceJson(const Trace& trace, size_t top = kMostHolders);
Json AnswerJson(const Answer& answer, size_t top = kMostHolders);

// For these two, `job` has one trace, and the failure to explain, if any.
Json ReplayJson(const Answer& job, const ReplayResult& result);
Json FitJson(const Answer& job, const FitAnswer& answer);

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T, typename ToJson>
Json List(const std::vector<T>& items, ToJson to_json,
          size_t most = std::numeric_limits<size_t>::max()) {
  Json list = Json::array();
  for (size_t i = 0; i < std::min(items.size(), most); ++i) {
    list.push_back(to_json(items[i]));
  }
  return list;
}

inline Json If(bool known, Json value) {
  return known ? std::move(value) : Json();
}

inline Json Name(const std::string& name) { return If(!name.empty(), name); }

// A rounded or bounded figure is no exact answer.
inline Json Exact(const std::optional<ByteRange>& range) {
  return range && range->exact() ? Json(range->low) : Json();
}

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_JSON_H_
