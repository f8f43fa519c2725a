#include "dump/answer/replay_answer.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "dump/answer/answer.h"
#include "dump/answer/explain.h"
#include "dump/answer/trials.h"
#include "dump/answer/words.h"
#include "dump/model/history.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {
namespace {

std::string Configuration(const Options& options) {
  return absl::StrCat(DescribeOptions(options), " and a limit of ",
                      FormatSize(*options.limit));
}

std::string FailureContext(const History& history, const ReplayResult& result) {
  const Event& event = history.events[*result.failed_event];
  const std::string& name = history.names[history.buffers[event.buffer].name];
  std::string text =
      result.failed_event == history.fatal_event
          ? absl::StrCat(
                "Out of memory at the request that the job died of "
                "(allocation ",
                WithCommas(history.buffers.size()))
          : absl::StrFormat("Out of memory at allocation %s of %s (id %s",
                            WithCommas(uint64_t{event.buffer} + 1),
                            WithCommas(history.buffers.size()),
                            history.IdOf(event.buffer));
  if (event.kind == Event::Kind::kLiveAtStart) {
    text += ", live before the recording began";
  } else if (history.has_steps) {
    absl::StrAppend(&text, ", step ", event.step);
  }
  if (!name.empty()) absl::StrAppend(&text, ", ", name);
  return absl::StrCat(text, "), with ", Configuration(result.options), ".");
}

std::optional<uint64_t> LimitOfDeath(const History& history) {
  if (!history.died) return std::nullopt;
  const std::optional<uint64_t> limit =
      history.pytorch ? history.pytorch->limit_bytes
                      : history.failures.back().limit_bytes;
  return limit > 0 ? limit : std::nullopt;
}

bool DiesAsTheJobDid(const History& history, const ReplayResult& result) {
  const Options own = OwnAllocator(history);
  const Options& used = result.options;
  return result.failed_event == history.fatal_event &&
         used.limit == LimitOfDeath(history) && used.policy == own.policy &&
         used.growth == own.growth &&
         (!history.pytorch || AreOwnSettings(history, used));
}

// How the replay compares with what a snapshot recorded.
std::string Fidelity(const History& history, const ReplayResult& result) {
  if (!result.matched_addresses) return "";
  if (!AreOwnSettings(history, result.options)) {
    return absl::StrCat(
        "The job ran with ", FormatPyTorchConf(history.pytorch->conf),
        ". Under other settings a replay begins with an empty pool.");
  }
  if (!result.began_as_recorded) {
    return absl::StrCat(
        "The job's starting pool of ", FormatSize(history.pool_at_start_bytes),
        " does not fit this limit, so the replay began with an empty one.");
  }
  const uint64_t made = RecordedAllocations(history, result.failed_event);
  std::string text = MatchText(*result.matched_addresses, made);
  const uint64_t own_limit = history.pytorch->limit_bytes.value_or(
      std::max(history.pytorch->peak_pool_bytes, *result.options.limit));
  if (*result.matched_addresses != made && result.options.limit != own_limit) {
    text += " The job had another limit; leave --limit out to replay in that.";
  }
  if (history.died && result.options.limit == history.pytorch->limit_bytes &&
      result.options.limit < history.failures.back().limit_bytes) {
    text +=
        " The device had room for the request, so something else refused "
        "it, such as a cap. The limit here is the most that the job held.";
  }
  return text;
}

}  // namespace

Options AsTheJobRan(const History& history, Options given) {
  if (!RanOnGpu(history)) return given;
  if (history.pytorch && PyTorchCanReplay(history)) {
    given.policy = Policy::kPyTorch;
  }
  if (!given.limit) {
    given.limit =
        history.pytorch ? history.pytorch->limit_bytes : LimitOfDeath(history);
  }
  return given;
}

ReplayAnswer ExplainReplay(const Trace& trace, const ReplayResult& result,
                           const Question& question) {
  const History& history = trace.history;
  ReplayAnswer answer;
  if (result.failed_event) {
    answer.outcome = FailureContext(history, result);
    if (trace.death && DiesAsTheJobDid(history, result)) {
      answer.failure = ExplainState(result.state);
      static_cast<Conclusion&>(*answer.failure) = *trace.death;
    } else {
      answer.failure =
          ExplainState(result.state, LookBackOnReplay(history, result.options));
      Shorten(question, *answer.failure);
    }
  } else {
    answer.outcome =
        absl::StrFormat("The whole history ran with %s: %s and %s.",
                        Configuration(result.options),
                        Counted(result.stats.allocations, "allocation"),
                        Counted(result.stats.frees, "free"));
  }
  if (history.died && !result.failed_event) {
    answer.outcome += " That includes the request that the job died of.";
    if (const auto limit = LimitOfDeath(history);
        limit && limit < result.options.limit) {
      absl::StrAppend(&answer.outcome, " The job itself had only ",
                      FormatSize(*limit), ".");
    }
  }
  answer.caveats = {Fidelity(history, result), BoundsCaveat(history)};
  std::erase(answer.caveats, "");
  return answer;
}

}  // namespace bfc
