#include "dump/answer/explain.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/account.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/history_figures.h"
#include "dump/analysis/holders.h"
#include "dump/answer/advice.h"
#include "dump/answer/cause.h"
#include "dump/answer/evidence.h"
#include "dump/answer/facts.h"
#include "dump/answer/trials.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

void TallyChunks(const State& state, StateExplanation& explanation) {
  std::array<HoleBin, kBinCount> bins;
  for (const Chunk& chunk : state.chunks) {
    if (chunk.in_use) continue;
    HoleBin& bin = bins[chunk.bin()];
    bin = {chunk.bin(), bin.count + 1, bin.bytes + chunk.size};
    if (chunk.pending()) {
      ++explanation.pending_chunks;
      explanation.pending_bytes += chunk.size;
    }
  }
  explanation.holders = HoldersOf(state);
  for (auto bin = bins.rbegin(); bin != bins.rend(); ++bin) {
    if (bin->count != 0) explanation.holes.push_back(*bin);
  }
}

// The holders by size of a file that has only a summary.
std::vector<SizeHolding> ListedSizes(const State& state) {
  std::vector<SizeHolding> sizes;
  for (const ListedBuffers& listed : state.circumstances.listed_buffers) {
    if (listed.size.exact() && listed.shape.empty()) {
      sizes.push_back({listed.size.low, listed.count});
    }
  }
  std::ranges::stable_sort(sizes, std::ranges::greater(), &SizeHolding::bytes);
  return sizes;
}

std::optional<uint64_t> Less(std::optional<uint64_t> a,
                             std::optional<uint64_t> b) {
  if (!a || !b) return std::nullopt;
  return *a - std::min(*a, *b);
}

// A small difference of rounded figures is too wide a range to have a face
// value of its own.
FaceValues FaceValuesOf(const Figures& figures) {
  FaceValues about = {.in_use = FaceValue(figures.bytes_in_use),
                      .free = FaceValue(figures.free_bytes),
                      .request = FaceValue(figures.failed_request_bytes),
                      .limit = FaceValue(figures.limit_bytes),
                      .device_free = FaceValue(figures.device_free_bytes)};
  const std::optional<uint64_t> pool = FaceValue(PoolOf(figures));
  if (!about.free && figures.pool_bytes) about.free = Less(pool, about.in_use);
  if (!figures.outside_bytes || !pool) return about;
  about.outside = FaceValue(figures.outside_bytes);
  if (!about.outside) {
    about.outside =
        Less(Less(FaceValue(figures.device_bytes), about.device_free), pool);
  }
  return about;
}

std::string KindsHint(const Holders& holders, Framework framework) {
  if (holders.kinds.empty()) {
    if (holders.count == 0 || framework != Framework::kPyTorch) return "";
    return "The file has no stacks, so it cannot tell weights from "
           "activations. `bfc run --watch` records them, and so does "
           "`torch.cuda.memory._record_memory_history()`.";
  }
  const Holders::Parts& parts = holders.parts;
  const uint64_t negligible =
      holders.bytes / (holders.BytesOf(TensorKind::kWeights) == 0 ? 200 : 20);
  if (parts.without_stack > negligible) {
    return absl::StrCat(
        FormatSize(parts.without_stack),
        " has no stack, most likely since it is older than the recording. To "
        "tell its kind, use `bfc run --watch`, or call "
        "`torch.cuda.memory._record_memory_history(context=\"all\")` before "
        "the model is built.");
  }
  const uint64_t untold = holders.BytesOf(TensorKind::kOther) -
                          std::max(holders.leaked_bytes, parts.predictions) -
                          parts.optimizer_temporaries;
  if (untold > holders.bytes / 4) {
    return "Tensors that no module or optimizer made, or that outlive their "
           "step, count as other. Their lines say what they are.";
  }
  return "";
}

std::string InTheWay(const State& state, const StateExplanation& explanation) {
  const std::optional<Blockers>& blockers = explanation.blockers;
  if (!blockers) {
    if (!state.complete) return "";
    return explanation.figures.page_size
               ? "No single tensor: no stretch of the pages held is as long "
                 "as the request."
               : "No tensor: every region is smaller than the request, so "
                 "freeing chunks within one would not help.";
  }
  if (blockers->live_chunks == 0) {
    return "No tensor: free chunks that would hold the request lie side by "
           "side, but cannot merge while some are pending.";
  }
  return absl::StrCat(
      "The cheapest place for the request is a stretch of ",
      FormatSize(blockers->run_bytes), ", blocked by ", blockers->live_chunks,
      blockers->live_chunks == 1 ? " live chunk" : " live chunks", " holding ",
      FormatSize(blockers->live_bytes), ".");
}

std::string PeakWords(const History& history, const HistoryFigures& figures) {
  std::string text = absl::StrCat("Live tensors peak at ",
                                  history.lower_bound() ? "no less than " : "",
                                  FormatSize(figures.peak.bytes));
  if (figures.peak.events != 0) {
    const Event& event = history.events[figures.peak.events - 1];
    if (event.kind == Event::Kind::kLiveAtStart) {
      text += ", at the start";
    } else if (figures.steps > 1) {
      absl::StrAppend(&text, ", in step ", event.step);
    }
  }
  text += ".";
  if (figures.live_at_start_bytes != 0) {
    absl::StrAppend(&text, " That counts what was left of the ",
                    FormatSize(figures.live_at_start_bytes),
                    " already live when the recording began.");
  }
  return text;
}

Facts FactsOf(const State& state, const Figures& figures,
              const Holders& holders, const Hindsight& hindsight) {
  Facts facts;
  AddFailureFacts(state, figures, facts);
  AddHolderFacts(holders, hindsight,
                 ObtainableOf(figures).value_or(ByteRange{}).high, facts);
  AddSceneFacts(state, figures, facts);
  facts.Quote("peak_words", "");
  facts.Set("rising", false);
  return facts;
}

void Conclude(Facts& facts, const Hindsight& hindsight,
              const std::vector<std::string>& told, Conclusion& conclusion) {
  conclusion.trials = AddTrialFacts(hindsight, facts);
  Diagnosis diagnosis = Diagnose(facts);
  conclusion.failed_in = facts.Fill("<failed_in>");
  conclusion.label = diagnosis.label;
  conclusion.title = diagnosis.title;
  conclusion.headline = std::move(diagnosis.headline);
  conclusion.advice = Advise(facts, told);
  conclusion.ruled_out = RuledOut(facts);
}

}  // namespace

StateExplanation ExplainState(const State& state, const Hindsight& hindsight) {
  StateExplanation explanation;
  TallyChunks(state, explanation);
  Holders& holders = explanation.holders;
  if (state.chunks.empty()) holders.by_size = ListedSizes(state);
  holders.kinds_hint = KindsHint(holders, state.framework);

  Figures& figures = explanation.figures = FiguresOf(state);
  if (holders.leaked_bytes != 0) {
    figures.leaked_bytes = ByteRange::Exactly(holders.leaked_bytes);
  }
  explanation.verdict = Judge(figures);
  explanation.cause = CauseOf(figures);
  explanation.must_shrink = MustShrink(figures);
  explanation.account = AccountFor(state, figures);
  explanation.about = FaceValuesOf(figures);
  if (figures.bytes_in_use && figures.padding_bytes) {
    explanation.requested_bytes =
        *figures.bytes_in_use - *figures.padding_bytes;
  }

  Facts facts = FactsOf(state, figures, holders, hindsight);
  Conclude(facts, hindsight, state.circumstances.remedies, explanation);

  if (explanation.verdict == Verdict::kFragmentation && !explanation.cause) {
    explanation.blockers =
        FindBlockers(state, figures.failed_request_bytes->high);
    // A hole that the request may not use blocks nothing.
    if (figures.usable_hole_bytes && explanation.blockers &&
        explanation.blockers->live_chunks == 0) {
      explanation.blockers.reset();
    } else if (explanation.blockers || !CouldGrow(figures)) {
      explanation.in_the_way = InTheWay(state, explanation);
    }
  }
  return explanation;
}

HistoryExplanation ExplainHistory(const History& history,
                                  HistoryFigures figures,
                                  const Hindsight& hindsight) {
  HistoryExplanation explanation = {
      std::move(figures), {}, hindsight.own_smallest_limit_bytes};
  if (history.frees_unknown) {
    explanation.headline =
        "The peak is unknown: the file's frees cannot be paired with its "
        "allocations.";
    return explanation;
  }
  Holders& holders = explanation.holders;
  holders.kinds_hint = KindsHint(holders, history.framework);
  Facts facts = FactsOf({}, {}, holders, hindsight);
  facts.Quote("peak_words", PeakWords(history, explanation));
  facts.Set("rising", !explanation.leaks.empty());
  // The same share as of a failure's limit.
  if (holders.leaked_bytes > holders.bytes / 4)
    explanation.cause = Cause::kLeak;
  facts.Set("leaking", explanation.cause.has_value());
  Conclude(facts, hindsight, {}, explanation);
  return explanation;
}

std::string UndefinedNames() {
  Facts facts = FactsOf({}, {}, {}, {});
  Conclusion ignored;
  Conclude(facts, {}, {}, ignored);
  return UndefinedInScene(facts) + UndefinedInCauses(facts) +
         UndefinedInAdvice(facts);
}

bool AssumeFailedRequest(State& state, uint64_t bytes) {
  const std::optional<ByteRange>& named = state.stated.failed_request_bytes;
  if (named && named != ByteRange{1, kAnything.high}) return false;
  // What a file without a request means gives way to the verdict.
  if (!named) state.circumstances.meaning.clear();
  constexpr uint64_t kLargest = std::numeric_limits<uint64_t>::max() - 255;
  state.stated.failed_request_bytes =
      ByteRange::Exactly((std::min(bytes, kLargest) + 255) / 256 * 256);
  return true;
}

}  // namespace bfc
