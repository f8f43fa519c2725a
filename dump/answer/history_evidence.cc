// The facts that stacks and replays add.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/provenance.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/stack_names.h"
#include "dump/answer/evidence.h"
#include "dump/answer/facts.h"
#include "dump/answer/trials.h"
#include "dump/answer/words.h"
#include "dump/replay/fit.h"

namespace bfc {
namespace {

using enum TensorKind;

// Of the memory whose use is unknown, the general advice is all there is.
bool KindsTell(const Holders& holders) {
  return !holders.kinds.empty() &&
         holders.BytesOf(kOther) <
             holders.bytes / 2 + holders.parts.optimizer_temporaries +
                 std::max(holders.leaked_bytes, holders.parts.predictions);
}

std::string KindList(const Holders& holders) {
  std::vector<KindHolding> kinds = holders.kinds;
  std::ranges::stable_sort(kinds, std::ranges::greater(), &KindHolding::bytes);
  std::vector<std::string> parts;
  for (const KindHolding& held : kinds) {
    if (held.bytes <= holders.bytes / 50) break;
    parts.push_back(absl::StrCat(FormatSize(held.bytes), " of ",
                                 KindLabel(held.kind),
                                 held.kind == kOther ? " kinds" : ""));
  }
  return Listed(parts);
}

// For each kind: its size, "most_KIND" for the largest that can shrink, and
// "also_KIND" for those that come near it.
void AddKinds(const Holders& holders, bool batch_helps, Facts& facts) {
  const auto weight = [&](TensorKind kind) -> uint64_t {
    return KindsTell(holders) && (batch_helps || kind != kActivations)
               ? holders.BytesOf(kind)
               : 0;
  };
  const auto kinds = {kWeights, kGradients, kOptimizer, kActivations};
  const TensorKind largest = std::ranges::max(kinds, {}, weight);
  for (const TensorKind kind : kinds) {
    const bool is_large = weight(kind) > weight(largest) / 3 * 2;
    facts.Quote(absl::StrCat(KindName(kind), "_size"),
                SizeIfAny(holders.BytesOf(kind)));
    facts.Set(absl::StrCat("most_", KindName(kind)),
              is_large && kind == largest);
    facts.Set(absl::StrCat("also_", KindName(kind)),
              is_large && kind != largest);
  }
}

void AddLeak(const Holders& holders, Facts& facts) {
  const Holding most = holders.leaked.empty() ? Holding() : holders.leaked[0];
  facts.Quote("leaked", SizeIfAny(holders.leaked_bytes));
  facts.Quote("leak_source", most.name);
  facts.Quote("leak_tensors",
              most.count == 1 ? "a tensor" : Counted(most.count, "tensor"));
  facts.Quote("leak_part", most.bytes < holders.leaked_bytes / 100 * 99
                               ? FormatSize(most.bytes)
                               : "");
}

// The first of PyTorch's settings, or bfc's allocator; else an empty trial.
Trial BestOf(const std::vector<Trial>& trials, bool is_setting) {
  const auto best = std::ranges::find(
      trials, is_setting,
      [](const Trial& trial) { return !trial.setting.empty(); });
  return best == trials.end() ? Trial() : *best;
}

std::string Spare(const Trial& trial) {
  if (!trial.spare_bytes) return "";
  if (trial.spare_bytes == 0) return "next to nothing";
  return absl::StrCat(trial.smallest_limit_bytes ? "" : "at least ",
                      FormatSize(*trial.spare_bytes));
}

std::string Saving(const Trial& trial, std::optional<uint64_t> own) {
  const bool saves = own && trial.smallest_limit_bytes &&
                     *trial.smallest_limit_bytes + MarginOf(*own) <= *own;
  return saves ? SizeIfAny(*own - *trial.smallest_limit_bytes) : "";
}

}  // namespace

void AddHolderFacts(const Holders& holders, const Hindsight& hindsight,
                    uint64_t most, Facts& facts) {
  const bool tell = KindsTell(holders);
  const Holders::Parts& parts = holders.parts;
  const uint64_t weights = holders.BytesOf(kWeights);
  const uint64_t activations = holders.BytesOf(kActivations);
  const bool trains =
      hindsight.trains ||
      holders.BytesOf(kGradients) + holders.BytesOf(kOptimizer) != 0;
  const auto size_if = [tell](bool holds, uint64_t bytes) {
    return tell && holds ? SizeIfAny(bytes) : "";
  };
  facts.Set("stacks", !holders.kinds.empty());
  facts.Quote("kinds", tell ? KindList(holders) : "");
  const LineHolding top =
      holders.by_line.empty() ? LineHolding() : holders.by_line[0];
  facts.Quote("top_line", top.line);
  facts.Quote("top_line_size", FormatSize(top.bytes));
  facts.Set("trains", trains);
  facts.Set("checkpointed", parts.checkpointed != 0);
  facts.Set("trainer_evaluation", parts.predictions > holders.bytes / 10);
  facts.Quote("loss", size_if(parts.loss >= activations / 4, parts.loss));
  facts.Quote("temporaries",
              size_if(parts.optimizer_temporaries >= holders.bytes / 20,
                      parts.optimizer_temporaries));
  facts.Quote("kv_cache",
              size_if(parts.key_value_cache >= (holders.bytes - weights) / 2 &&
                          parts.key_value_cache >= holders.bytes / 20,
                      parts.key_value_cache));

  const uint64_t peak = hindsight.peak_bytes;
  const uint64_t fixed = hindsight.peak_without_batch_bytes.value_or(0);
  const bool batch_is_useless =
      tell && (most != 0 ? fixed > most : fixed > peak - MarginOf(peak));
  facts.Quote("without_batch", size_if(batch_is_useless, fixed));
  facts.Quote("oversized_model",
              size_if(most != 0 && hindsight.model_bytes > most,
                      hindsight.model_bytes));
  facts.Quote("adam_would_take",
              size_if(most != 0 && !trains && weights > most / 4, 4 * weights));
  AddKinds(holders, !batch_is_useless, facts);
  AddLeak(holders, facts);
}

std::vector<Trial> AddTrialFacts(const Hindsight& hindsight, Facts& facts) {
  std::vector<Trial> trials = hindsight.trials;
  std::erase_if(trials, [&facts](const Trial& trial) {
    return facts.Hold("windows|no_expandable|server") &&
           trial.setting.starts_with("expandable_segments:True");
  });
  const std::optional<uint64_t> limit = hindsight.limit_bytes;
  for (Trial& trial : trials) {
    if (limit && hindsight.died && trial.runs == true &&
        facts.Hold("leaking|kv_cache|oversized_model")) {
      trial.runs.reset();
    }
  }
  const Trial setting = BestOf(trials, true);
  const Trial bfc = BestOf(trials, false);
  const bool setting_cures = limit && setting.runs == true;
  const bool bfc_cures = limit && bfc.runs == true;
  std::vector<std::string> also;
  for (const Trial& trial : trials) {
    // The rest are variations on stock, and add nothing to it.
    if (setting.setting == "expandable_segments:False") break;
    if (trial.runs != true || trial.setting.empty() ||
        trial.setting == setting.setting) {
      continue;
    }
    also.push_back(absl::StrCat("`", trial.setting, "`"));
  }
  facts.Set("tried", limit && !trials.empty());
  facts.Set("cured", setting_cures || bfc_cures);
  facts.Set("setting_cures", setting_cures);
  facts.Set("bfc_cures", bfc_cures && bfc.spare_bytes > setting.spare_bytes);
  facts.Quote("setting", setting.setting);
  facts.Quote("setting_change", setting.change);
  facts.Quote("setting_spare", Spare(setting));
  facts.Quote("setting_saves",
              Saving(setting, hindsight.own_smallest_limit_bytes));
  facts.Quote("other_cures", absl::StrJoin(also, " or "));
  facts.Quote("bfc_change", bfc.change);
  facts.Quote("bfc_spare", Spare(bfc));
  facts.Quote("limit", SizeIfAny(limit.value_or(0)));
  facts.Quote("peak_over_limit", limit && hindsight.peak_bytes > limit
                                     ? FormatSize(hindsight.peak_bytes)
                                     : "");
  // A replay's history goes on past the request that failed.
  if (hindsight.replayed && hindsight.peak_bytes > limit) {
    facts.Quote("shortfall", FormatSize(hindsight.peak_bytes - *limit));
  }
  facts.Quote("likely_more", SizeIfAny(hindsight.likely_more_bytes));
  facts.Set("died", hindsight.died);
  facts.Set("lacks_start", hindsight.lacks_start);
  facts.Set("replayed", hindsight.replayed);
  if (hindsight.on_gpu) facts.Set("gpu", true);
  return trials;
}

}  // namespace bfc
