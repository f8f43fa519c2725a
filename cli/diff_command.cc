#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/state.h"
#include "cli/answer_json.h"
#include "cli/command.h"
#include "cli/diff_text.h"
#include "cli/files.h"
#include "cli/text.h"
#include "dump/analysis/diff.h"
#include "dump/model/contents.h"

namespace bfc::cli {
namespace {

class DiffCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe("Say what grew and shrank between two memory states",
                   "Examples:\n"
                   "  bfc diff step10.pb step90.pb\n"
                   "  bfc diff old.pickle new.pickle --fail-on-growth 64MiB\n"
                   "  bfc diff train.log train.log --report 1 --report-b 2");
    flags.Argument("A", path_a_, "The earlier dump, snapshot or log");
    flags.Argument("B", path_b_, "The later one");
    flags.Size("--fail-on-growth", allowed_growth_,
               "Exit with 1 if the bytes in use grew by more than this");
    selection_a_.DeclareReport(flags);
    selection_b_.DeclareReport(flags, "--report-b",
                               "Which state of B, if not the same as of A");
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    absl::StatusOr<Contents> a = Load(path_a_);
    if (!a.ok()) return a.status();
    // A pipe cannot be read twice.
    absl::StatusOr<Contents> b = path_b_ == path_a_ ? a : Load(path_b_);
    if (!b.ok()) return b.status();

    // --report is meant for whichever file holds several.
    const bool is_shared = !selection_b_.names_state();
    const bool only_b =
        is_shared && a->states.size() == 1 && b->states.size() > 1;
    const bool only_a = !is_shared || b->states.size() == 1;
    const absl::StatusOr<size_t> first =
        (only_b ? selection_b_ : selection_a_).PickState(*a, path_a_);
    if (!first.ok()) return first.status();
    const absl::StatusOr<size_t> second =
        (only_a ? selection_b_ : selection_a_).PickState(*b, path_b_);
    if (!second.ok()) return second.status();
    return Compare(a->states[*first], b->states[*second], output);
  }

 private:
  absl::StatusOr<Outcome> Compare(const State& before, const State& after,
                                  Output output) const {
    if (before.allocator_name && after.allocator_name &&
        before.allocator_name != after.allocator_name) {
      Warn(absl::StrCat(
          "comparing different allocators: ", *before.allocator_name, " and ",
          *after.allocator_name));
    }
    const std::optional<InUseGrowth> growth = GrowthBetween(before, after);
    std::optional<bool> failed;
    if (allowed_growth_) {
      if (!growth || Exceeds(growth->least) != Exceeds(growth->most)) {
        return absl::InvalidArgumentError(absl::StrCat(
            "--fail-on-growth cannot be decided: ",
            growth ? "the figures are rounded, and the memory in use " +
                         GrowthPhrase(*growth)
                   : "the files do not both say how much is in use"));
      }
      failed = Exceeds(growth->least);
    }

    const std::optional<ChunkDiff> diff = DiffChunks(before, after);
    if (output == Output::kJson) {
      PrintDiffJson(before, after, diff, failed);
    } else {
      std::cout << DiffText(before, after, diff) << std::flush;
    }
    if (!failed.value_or(false)) return Outcome::kAnswered;
    Warn(absl::StrCat("the memory in use ", GrowthPhrase(*growth),
                      "; --fail-on-growth allows ",
                      FormatSize(*allowed_growth_)));
    return Outcome::kGateFailed;
  }

  bool Exceeds(int64_t growth) const {
    return std::cmp_greater(growth, *allowed_growth_);
  }

  std::string path_a_;
  std::string path_b_;
  std::optional<uint64_t> allowed_growth_;
  Selection selection_a_;
  Selection selection_b_;
};

}  // namespace

std::unique_ptr<Command> NewDiffCommand() {
  return std::make_unique<DiffCommand>();
}

}  // namespace bfc::cli
