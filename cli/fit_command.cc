#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/pytorch_conf.h"
#include "allocator/options.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "cli/allocator_flags.h"
#include "cli/answer_json.h"
#include "cli/bounds_text.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/fit_answer.h"
#include "cli/fit_text.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "dump/analysis/batch.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "dump/model/peak.h"
#include "dump/replay/fit.h"
#include "dump/replay/prepare.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc::cli {
namespace {

// What the job's own allocator held, if the file has its state too.
std::optional<uint64_t> RecordedPool(const Contents& contents,
                                     const History& history) {
  for (const State& state : contents.states) {
    if (!state.complete || state.allocator_name != history.allocator_name) {
      continue;
    }
    const Figures figures = FiguresOf(state);
    return figures.bytes_in_use->low + figures.free_bytes->low;
  }
  return std::nullopt;
}

std::string BatchText(const BatchEstimate& batch) {
  std::string text = Paragraph(batch.headline);
  if (!batch.assumptions.empty()) text += "\nWhat the estimate assumes\n";
  for (const std::string& item : batch.assumptions)
    text += Paragraph(item, "  - ");
  return text + "\nThe rest is about the batch as it was recorded.\n\n";
}

class FitCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Find the smallest limit that a history runs in, for each allocator",
        "Tries bfc, TensorFlow's allocator, and PyTorch's under several "
        "settings, unless\na flag picks one.\n\n"
        "Examples:\n"
        "  bfc fit snapshot.pickle\n"
        "  bfc fit snapshot.pickle --within 24GiB\n"
        "  bfc fit trace.csv --pytorch-conf max_split_size_mb:256");
    flags.Argument("TRACE", path_,
                   "A trace, snapshot or profile; - is standard input");
    allocator_flags_.Declare(flags,
                             {"policy", "pytorch_conf", "growth", "page_size"});
    flags.Switch("--all", all_,
                 "For a PyTorch file, also show TensorFlow's rows and bfc's "
                 "other kinds of growth");
    flags.Size("--within", within_,
               "Estimate which batch fits in this much memory, under the job's "
               "own allocator or the one that the flags name");
    selection_.DeclareAllocator(flags);
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    const absl::StatusOr<Options> options = allocator_flags_.ToOptions();
    if (!options.ok()) return options.status();
    absl::StatusOr<Contents> contents = Load(path_);
    if (!contents.ok()) return contents.status();
    const absl::StatusOr<size_t> index =
        selection_.PickHistory(*contents, path_);
    if (!index.ok()) return index.status();
    History& history = contents->histories[*index];
    PrepareForReplay(history);

    std::optional<BatchEstimate> batch;
    if (within_) {
      absl::StatusOr<BatchEstimate> estimate =
          EstimateBatch(history, BatchOptions(history, *options));
      if (!estimate.ok()) return estimate.status();
      batch = *std::move(estimate);
    }
    absl::StatusOr<std::vector<Fit>> fits =
        FindFits(history, Configurations(history, *options, output));
    if (!fits.ok()) return fits.status();
    const FitAnswer answer = {
        .peak_live_bytes = FindPeak(history).bytes,
        .recorded_pool_bytes = RecordedPool(*contents, history),
        .fits = *std::move(fits),
        .matched_addresses = MatchedAddresses(history),
        .batch = batch};
    if (output == Output::kText) {
      if (batch) std::cout << BatchText(*batch);
      std::cout << FitText(history, answer);
      return Outcome::kAnswered;
    }
    if (const std::string caveat = BoundsCaveat(history); !caveat.empty()) {
      Warn(caveat);
    }
    if (batch) Warn(batch->headline);
    PrintFitJson(history, answer);
    return Outcome::kAnswered;
  }

 private:
  Options BatchOptions(const History& history, const Options& given) const {
    Options options = OwnAllocator(history);
    if (allocator_flags_.Has("policy") ||
        allocator_flags_.Has("pytorch_conf")) {
      options = WithOwnSettings(history, given);
    }
    if (given.page_size) options.page_size = given.page_size;
    if (given.growth) options.growth = given.growth;
    if (!options.growth) {
      options.growth = options.policy == Policy::kCompact ? Growth::kPaged
                                                          : Growth::kRegions;
    }
    options.limit = within_;
    return options;
  }

  std::vector<Options> Configurations(const History& history,
                                      const Options& given,
                                      Output output) const {
    if (allocator_flags_.Has("pytorch_conf")) return {given};
    std::vector<Options> candidates;
    for (const auto& [policy, growth] : kConfigurations) {
      Options& options = candidates.emplace_back(given);
      options.policy = policy;
      options.growth = growth;
      if (growth != Growth::kPaged) options.page_size.reset();
    }
    const bool narrowed = allocator_flags_.Has("policy") || given.growth;
    if (output == Output::kText && RanOnPyTorchAllocator(history) && !all_ &&
        !narrowed) {
      candidates.resize(1);
    }
    if (PyTorchCanReplay(history)) {
      for (const PyTorchConf& conf : SettingsToTry(history)) {
        candidates.push_back(OptionsOf(conf));
      }
    }
    std::erase_if(candidates, [&](const Options& options) {
      return (allocator_flags_.Has("policy") &&
              options.policy != given.policy) ||
             (given.growth && options.growth != given.growth);
    });
    // The allocator says what is wrong with a pair that it does not support.
    if (candidates.empty()) {
      candidates.push_back(given);
      candidates[0].growth = given.growth.value_or(Growth::kRegions);
    }
    return candidates;
  }

  static std::optional<uint64_t> MatchedAddresses(const History& history) {
    if (!history.pytorch) return std::nullopt;
    const absl::StatusOr<ReplayResult> own =
        Replay(history, OwnAllocator(history));
    return own.ok() ? own->matched_addresses : std::nullopt;
  }

  static absl::StatusOr<std::vector<Fit>> FindFits(
      const History& history, const std::vector<Options>& configurations) {
    Progress progress("Searching");
    std::vector<Fit> fits;
    for (const Options& options : configurations) {
      absl::StatusOr<Fit> fit = FindFit(history, options, [&](double done) {
        progress.Update((fits.size() + done) / configurations.size());
      });
      if (!fit.ok()) return fit.status();
      fits.push_back(*std::move(fit));
    }
    return fits;
  }

  std::string path_;
  AllocatorFlags allocator_flags_;
  Selection selection_;
  std::optional<uint64_t> within_;
  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> NewFitCommand() {
  return std::make_unique<FitCommand>();
}

}  // namespace bfc::cli
