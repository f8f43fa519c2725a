#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/options.h"
#include "bfc/bfc.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "dump/model/history.h"
#include "dump/replay/fit.h"
#include "timing/contest.h"
#include "timing/library.h"
#include "timing/script.h"

namespace bfc::cli {
namespace {

using internal::Timing;

constexpr std::string_view kSimulated = "backing=simulated";

struct Entry {
  std::string name;
  internal::Contestant contestant;
  std::optional<Options> options;  // Only bfc's own configurations have them.
};

struct TraceResult {
  std::string path;
  uint64_t operations = 0;
  uint64_t peak_live_bytes = 0;
  std::vector<absl::StatusOr<Timing>> timings;  // One for each entry.
};

absl::StatusOr<std::vector<Entry>> Entries(
    const std::vector<std::string>& peers) {
  const internal::Library own = {bfc_create, bfc_destroy, bfc_allocate,
                                 bfc_deallocate, bfc_get_stats};
  std::vector<Entry> entries;
  const auto add_own = [&](Policy policy, Growth growth) {
    const std::string text =
        absl::StrCat(kSimulated, ",policy=", PolicyName(policy),
                     ",growth=", GrowthName(growth));
    entries.push_back({"bfc", {own, text}, ParseOptions(text).value()});
  };
  for (const auto& [policy, growth] : kConfigurations) add_own(policy, growth);
  add_own(Policy::kPyTorch, Growth::kRegions);
  add_own(Policy::kPyTorch, Growth::kPaged);
  entries.push_back({"malloc", {internal::SystemMalloc()}});
  for (const std::string& path : peers) {
    const absl::StatusOr<internal::Library> library =
        internal::LoadLibrary(path);
    if (!library.ok()) return library.status();
    entries.push_back({path, {*library, std::string(kSimulated)}});
  }
  return entries;
}

absl::StatusOr<TraceResult> Measure(const std::vector<Entry>& entries,
                                    const std::string& path,
                                    const History& history) {
  const internal::Script script = internal::ScriptOf(history);
  if (script.loop.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, ": there is no allocation to time"));
  }
  std::vector<internal::Contestant> contestants;
  contestants.reserve(entries.size());
  for (const Entry& entry : entries) contestants.push_back(entry.contestant);
  Progress progress("Timing");
  TraceResult result{path, script.loop.size(), FindLivePeak(script).bytes,
                     RunContest(contestants, script, progress.Callback())};

  // A fixed pool holds whatever it is given, so report the least that it needs.
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::optional<Options>& options = entries[i].options;
    if (!options || options->growth != Growth::kFixed ||
        !result.timings[i].ok())
      continue;
    const absl::StatusOr<Fit> fit = FindFit(history, *options);
    if (!fit.ok()) return fit.status();
    result.timings[i]->peak_pool_bytes = fit->limit_bytes;
  }
  return result;
}

std::optional<std::string> PolicyOf(const Entry& entry) {
  if (!entry.options) return std::nullopt;
  return std::string(PolicyName(entry.options->policy));
}

std::optional<std::string> GrowthOf(const Entry& entry) {
  if (!entry.options) return std::nullopt;
  return std::string(GrowthName(*entry.options->growth));
}

std::string Text(const std::vector<Entry>& entries, const TraceResult& result) {
  Table table("lllrrrr");
  table.AddRow({"allocator", "policy", "growth", "median ns", "99.9% ns",
                "peak memory", "over live"});
  std::string failures;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    std::vector<std::string> row = {Shortened(entry.name, 24),
                                    PolicyOf(entry).value_or(""),
                                    GrowthOf(entry).value_or(""),
                                    "-",
                                    "-",
                                    "-",
                                    "-"};
    if (const absl::StatusOr<Timing>& timing = result.timings[i]; timing.ok()) {
      row[3] = absl::StrFormat("%.1f", timing->median_nanos);
      row[4] = WithCommas(std::llround(timing->tail_nanos));
      if (const std::optional<uint64_t> peak = timing->peak_pool_bytes) {
        row[5] = FormatSize(*peak);
        row[6] = absl::StrFormat(
            "%.3fx", static_cast<double>(*peak) / result.peak_live_bytes);
      }
    } else {
      const std::string who =
          entry.options ? absl::StrCat(row[1], ", ", row[2]) : entry.name;
      failures +=
          Paragraph(absl::StrCat(who, ": ", timing.status().message()), "  - ");
    }
    table.AddRow(std::move(row));
  }
  return absl::StrCat(
      Printable(result.path), ": ", Counted(result.operations, "operation"),
      ", ", FormatSize(result.peak_live_bytes), " live at the peak\n\n",
      table.Render(), failures.empty() ? "" : "\nDid not finish:\n", failures,
      "\n");
}

Json ToJson(const std::vector<Entry>& entries, const TraceResult& result) {
  Json rows = Json::array();
  for (size_t i = 0; i < entries.size(); ++i) {
    const absl::StatusOr<Timing>& timing = result.timings[i];
    const bool ok = timing.ok();
    rows.push_back(
        {{"allocator", entries[i].name},
         {"policy", OrNull(PolicyOf(entries[i]))},
         {"growth", OrNull(GrowthOf(entries[i]))},
         {"median_ns", ok ? Json(timing->median_nanos) : Json()},
         {"p999_ns", ok ? Json(timing->tail_nanos) : Json()},
         {"peak_pool_bytes", ok ? OrNull(timing->peak_pool_bytes) : Json()},
         {"error",
          ok ? Json() : Json(std::string(timing.status().message()))}});
  }
  return {{"file", result.path},
          {"operations", result.operations},
          {"peak_live_bytes", result.peak_live_bytes},
          {"results", std::move(rows)}};
}

class BenchCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Time each policy and growth on a history, beside malloc and others",
        "A peer is a shared library with bfc's C ABI. It runs inside this "
        "process.\n\n"
        "Examples:\n"
        "  bfc bench trace.csv\n"
        "  bfc bench a.csv b.csv --peer ./libmine.so");
    flags.Arguments("TRACE", paths_,
                    "Traces, snapshots or profiles; - is standard input");
    flags.RepeatedOption("--peer", "LIBRARY", peers_,
                         "Also time this library; may be repeated");
    selection_.DeclareAllocator(flags);
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    // bfc_create would read it, and no command does.
    unsetenv("BFC_CONF");
    const absl::StatusOr<std::vector<Entry>> entries = Entries(peers_);
    if (!entries.ok()) return entries.status();
    Json traces = Json::array();
    for (const std::string& path : paths_) {
      const absl::StatusOr<History> history = selection_.LoadHistory(path);
      if (!history.ok()) return history.status();
      const absl::StatusOr<TraceResult> result =
          Measure(*entries, path, *history);
      if (!result.ok()) return result.status();
      traces.push_back(ToJson(*entries, *result));
      if (output == Output::kText)
        std::cout << Text(*entries, *result) << std::flush;
    }
    if (output == Output::kJson) {
      PrintJson({{"traces", std::move(traces)}});
    } else {
      std::cout << Paragraph(
          "Times are per allocation or free, on one thread. bfc runs on "
          "simulated "
          "memory, while malloc's times include its system calls. With fixed "
          "growth, "
          "peak memory is the smallest limit that runs.");
    }
    return Outcome::kAnswered;
  }

 private:
  std::vector<std::string> paths_;
  std::vector<std::string> peers_;
  Selection selection_;
};

}  // namespace

std::unique_ptr<Command> NewBenchCommand() {
  return std::make_unique<BenchCommand>();
}

}  // namespace bfc::cli
