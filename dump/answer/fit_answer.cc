#include "dump/answer/fit_answer.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "allocator/state/figures.h"
#include "dump/analysis/batch.h"
#include "dump/answer/answer.h"
#include "dump/answer/words.h"
#include "dump/model/history.h"
#include "dump/model/peak.h"
#include "dump/replay/fit.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {
namespace {

std::vector<Options> Configurations(const History& history,
                                    const FitQuestion& question) {
  const Options& given = question.given;
  if (question.names_settings) return {given};
  std::vector<Options> candidates;
  for (const auto& [policy, growth] : kConfigurations) {
    Options& options = candidates.emplace_back(given);
    options.policy = policy;
    options.growth = growth;
    if (growth != Growth::kPaged) options.page_size.reset();
  }
  if (RanOnPyTorchAllocator(history) && !question.all &&
      !question.names_policy && !given.growth) {
    candidates.resize(1);
  }
  if (PyTorchCanReplay(history)) {
    for (const PyTorchConf& conf : SettingsToTry(history)) {
      candidates.push_back(OptionsOf(conf));
    }
  }
  std::erase_if(candidates, [&](const Options& options) {
    return (question.names_policy && options.policy != given.policy) ||
           (given.growth && options.growth != given.growth);
  });
  // The allocator says what is wrong with a pair that it does not support.
  if (candidates.empty()) {
    candidates.push_back(given);
    candidates[0].growth = given.growth.value_or(Growth::kRegions);
  }
  return candidates;
}

std::string NameOf(const Fit& fit) {
  if (fit.pytorch_conf) return absl::StrCat("PyTorch's ", *fit.pytorch_conf);
  return absl::StrCat("policy=", PolicyName(fit.policy),
                      " and growth=", GrowthName(fit.growth));
}

const Fit* BestOf(const std::vector<Fit>& fits, Policy policy) {
  const Fit* best = nullptr;
  for (const Fit& fit : fits) {
    if (fit.policy != policy) continue;
    if (best == nullptr || fit.limit_bytes < best->limit_bytes) best = &fit;
  }
  return best;
}

// With the job's own allocator, and what the best of the others would save.
std::string AgainstOwn(const History& history, const std::vector<Fit>& fits,
                       const Fit& own) {
  std::string text =
      absl::StrCat(" With ",
                   history.pytorch ? "its own settings"
                   : own.pytorch_conf
                       ? "PyTorch's default settings"
                       : absl::StrCat("its own allocator, ", NameOf(own), ","),
                   " the job needs ", history.lower_bound() ? "at least " : "",
                   FormatSize(own.limit_bytes), ".");
  uint64_t to_beat = own.limit_bytes - MarginOf(own.limit_bytes);
  bool gains = false;
  for (const Policy policy : {own.policy, Policy::kCompact}) {
    const Fit* best = BestOf(fits, policy);
    if (best == nullptr || best->limit_bytes >= to_beat) continue;
    gains = true;
    to_beat = best->limit_bytes;
    absl::StrAppend(&text,
                    policy == own.policy
                        ? " With " + best->pytorch_conf.value_or(NameOf(*best))
                        : " On bfc's allocator",
                    " it needs ",
                    FormatSize(own.limit_bytes - best->limit_bytes), " less.");
  }
  if (!gains && fits.size() > 1) {
    text += " No other setting of it, nor bfc's defaults, would save 1%.";
  }
  return text;
}

// The file does not say which allocator the job had, so each is a rival.
std::string AgainstAll(const History& history, const std::vector<Fit>& fits) {
  const Fit& best = *std::ranges::min_element(fits, {}, &Fit::limit_bytes);
  std::vector<std::string> rivals;
  for (const Fit& fit : fits) {
    const bool is_default =
        fit.pytorch_conf == "expandable_segments:False" ||
        (fit.policy == Policy::kTensorFlow && fit.growth == Growth::kFixed);
    if (!is_default || fit.limit_bytes == best.limit_bytes) continue;
    const uint64_t saved = fit.limit_bytes - best.limit_bytes;
    rivals.push_back(
        absl::StrFormat("%s (%s) against %s default", FormatSize(saved),
                        Percent(saved, fit.limit_bytes),
                        fit.pytorch_conf ? "PyTorch's" : "TensorFlow's"));
  }
  return absl::StrCat(history.lower_bound() ? " The job needs at least "
                                            : " The history runs in ",
                      FormatSize(best.limit_bytes), " with ", NameOf(best),
                      rivals.empty() ? "" : ", which saves ", Listed(rivals),
                      ".");
}

std::string Summary(const Trace& trace, const FitAnswer& answer) {
  const History& history = trace.history;
  const auto own = std::ranges::find(answer.fits, true, &Fit::is_own);
  std::string text = absl::StrCat(
      history.lower_bound() ? "This is a lower bound. " : "",
      history.died ? absl::StrCat("Live tensors peak at ",
                                  FormatSize(answer.peak_live_bytes),
                                  ", with the request that the job died of.")
                   : trace.explanation.headline,
      own == answer.fits.end() ? AgainstAll(history, answer.fits)
                               : AgainstOwn(history, answer.fits, *own));
  if (history.lower_bound()) return text;
  if (history.pytorch && history.pytorch->peak_pool_bytes != 0) {
    absl::StrAppend(&text, " The job's own pool peaked at ",
                    FormatSize(history.pytorch->peak_pool_bytes), ".");
  } else if (answer.recorded_pool_bytes) {
    absl::StrAppend(&text, " At the end, the job's own allocator held ",
                    FormatSize(*answer.recorded_pool_bytes), ".");
  }
  return text;
}

std::string HowToUse(const History& history, const std::vector<Fit>& fits) {
  const auto is_pytorchs = [](const Fit& fit) {
    return fit.policy == Policy::kPyTorch;
  };
  const bool has_pytorch = std::ranges::any_of(fits, is_pytorchs);
  std::string text;
  if (has_pytorch) {
    text +=
        "A row with a colon is PyTorch's allocator: paste it into "
        "PYTORCH_CUDA_ALLOC_CONF. ";
  }
  if (!std::ranges::all_of(fits, is_pytorchs)) {
    absl::StrAppend(&text, "A row with a policy goes into BFC_CONF",
                    RanOnPyTorchAllocator(history)
                        ? ", for `python -m bfc run --conf backing=cuda "
                          "SCRIPT`. "
                        : ". ");
  }
  absl::StrAppend(&text, "Every limit here was replayed. ");
  if (std::ranges::any_of(
          fits, [](const Fit& fit) { return fit.card_bytes.has_value(); })) {
    absl::StrAppend(
        &text,
        "The card is the smallest common size that runs the history with ",
        kCardReserveBytes >> 30, " GiB left to the driver",
        history.died ? ", and is larger than the job's. " : ". ");
  }
  if (has_pytorch || std::ranges::any_of(fits, [](const Fit& fit) {
        return fit.growth != Growth::kPaged;
      })) {
    text +=
        "Except under bfc's paged growth, a larger limit can still fail: "
        "check yours with `bfc replay --limit`.";
  }
  return text;
}

Options BatchOptions(const History& history, const FitQuestion& question) {
  const Options& given = question.given;
  Options options = question.names_policy || question.names_settings
                        ? WithOwnSettings(history, given)
                        : OwnAllocator(history);
  if (given.page_size) options.page_size = given.page_size;
  if (given.growth) options.growth = given.growth;
  if (!options.growth) {
    options.growth =
        options.policy == Policy::kCompact ? Growth::kPaged : Growth::kRegions;
  }
  options.limit = question.within;
  return options;
}

std::string BatchSummary(const History& history, const Options& options,
                         const BatchEstimate& estimate) {
  const std::string limit = FormatSize(*options.limit);
  const std::string fixed = FormatSize(estimate.peak_without_batch_bytes);
  if (estimate.batch ? *estimate.batch == 0 : estimate.factor == 0) {
    return absl::StrCat(
        "By an estimate, no batch fits in ", limit, ", not even ",
        estimate.batch ? "one of 1" : "a hundredth of this one",
        ": tensors that do not shrink with it take ", fixed, ".");
  }
  const char* at_most = history.lower_bound() ? "at most " : "";
  return absl::StrFormat(
      "By an estimate, %s fits in %s with %s. Live tensors would then peak at "
      "%s; with no activations, at %s.%s",
      estimate.batch ? absl::StrCat("a batch of ", at_most, *estimate.batch)
                     : absl::StrFormat("%s%.2f times this batch", at_most,
                                       estimate.factor),
      limit, DescribeOptions(options), FormatSize(estimate.peak_bytes), fixed,
      estimate.batch ? "" : " For a number, give the job's with `--batch N`.");
}

absl::Status AddBatch(const Trace& trace, const FitQuestion& question,
                      FitAnswer& answer) {
  const History& history = trace.history;
  const Options options = BatchOptions(history, question);
  const auto estimate = EstimateBatch(history, options, question.batch);
  if (!estimate.ok()) return estimate.status();
  answer.batch = *estimate;
  if (!answer.batch) {
    answer.batch_summary =
        "Which batch fits is unknown: the file does not tell activations from "
        "the rest. That takes the stacks of a model's steps, which `bfc run "
        "--watch --dump job.pickle` records.";
    return absl::OkStatus();
  }
  answer.batch_summary = BatchSummary(history, options, *answer.batch);
  std::vector<std::string>& assumptions = answer.assumptions;
  if (answer.batch->died_in_first_step) {
    assumptions.emplace_back(
        "The job died in its first step, so the rest of that step is missing, "
        "with the gradients and optimizer state that it had yet to make. The "
        "true batch may be much smaller: record a few steps of one that runs, "
        "and ask again.");
  } else if (history.lower_bound()) {
    assumptions.emplace_back(
        "The history does not show all that the job needs, so the true batch "
        "may be smaller.");
  }
  if (!trace.explanation.leaks.empty()) {
    assumptions.emplace_back(
        "Some memory rises step after step, so a longer run may fail all the "
        "same. `bfc analyze` says where.");
  }
  assumptions.insert(
      assumptions.end(),
      {"Activations grow in proportion to the batch. Weights, gradients, "
       "optimizer state and all else stay as they are.",
       "No input is longer than the longest recorded, and the kernels ask for "
       "the same workspaces.",
       "All of the limit is there for tensors. On a GPU, first take off what "
       "CUDA's context and other processes hold."});
  return absl::OkStatus();
}

}  // namespace

std::string SettingsOf(const Fit& fit) {
  return fit.pytorch_conf.value_or(absl::StrCat(
      "policy=", PolicyName(fit.policy), ",growth=", GrowthName(fit.growth)));
}

absl::StatusOr<FitAnswer> AskFit(
    const Answer& job, const FitQuestion& question,
    const std::function<void(double)>& on_progress) {
  const History& history = job.traces[0].history;
  FitAnswer answer = {.peak_live_bytes = FindPeak(history).bytes};
  if (question.within) {
    absl::Status status = AddBatch(job.traces[0], question, answer);
    if (!status.ok()) return status;
  }
  std::vector<Fit>& fits = answer.fits;
  const std::vector<Options> rows = Configurations(history, question);
  for (const Options& options : rows) {
    absl::StatusOr<Fit> fit = FindFit(history, options, [&](double done) {
      on_progress((fits.size() + done) / rows.size());
    });
    if (!fit.ok()) return fit.status();
    fits.push_back(*std::move(fit));
  }
  const bool pytorch_first = RanOnPyTorchAllocator(history);
  std::ranges::stable_sort(fits, {}, [pytorch_first](const Fit& fit) {
    return std::tuple(fit.pytorch_conf.has_value() != pytorch_first,
                      !fit.is_own, fit.pytorch_conf ? fit.limit_bytes : 0);
  });

  for (const Report& report : job.reports) {
    if (!report.state.complete) continue;
    const Figures& figures = report.explanation.figures;
    answer.recorded_pool_bytes =
        figures.bytes_in_use->low + figures.free_bytes->low;
    break;
  }
  if (history.pytorch) {
    const auto own = Replay(history, OwnAllocator(history));
    if (own.ok()) answer.matched_addresses = own->matched_addresses;
  }
  answer.summary = Summary(job.traces[0], answer);
  answer.how_to_use = HowToUse(history, fits);
  return answer;
}

}  // namespace bfc
