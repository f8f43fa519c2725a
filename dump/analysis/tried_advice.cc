#include "dump/analysis/tried_advice.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/pytorch_conf.h"
#include "dump/analysis/outlook.h"
#include "dump/model/history.h"
#include "dump/replay/prepare.h"
#include "dump/replay/trial.h"

namespace bfc {
namespace {

std::string Typed(const Trial::Setting& setting) {
  return absl::StrCat("`", FormatPyTorchConf(setting.conf), "`");
}

std::string Passes(uint64_t spare) {
  return absl::StrCat("this request passes, with ",
                      spare == 0 ? "nothing" : FormatSize(spare), " to spare");
}

// What a setting must leave to spare to be worth advising, and why.
struct Margin {
  Trial::Spare least;  // Empty if nothing would be enough.
  std::string reason;

  bool IsMetBy(const Trial::Spare& spare) const {
    return least && spare >= least;
  }
};

Margin MarginFor(const History& history, uint64_t limit, uint64_t more) {
  uint64_t leaked = 0;
  for (const Buffer& buffer : history.buffers) {
    if (buffer.provenance.leaked) leaked += buffer.bytes;
  }
  if (leaked >= limit / 4) return {std::nullopt, "the leak would use that up"};
  const uint64_t slim = limit / 100;
  if (more <= slim) return {slim, "that is too little to count on"};
  return {more, absl::StrCat(
                    "earlier steps show that this step goes on to need about ",
                    FormatSize(more), " more")};
}

std::string SettingAdvice(const Trial& trial, const Margin& margin) {
  const Trial::Setting& best = trial.settings.front();
  std::string text = absl::StrCat(
      "Set `PYTORCH_CUDA_ALLOC_CONF=", FormatPyTorchConf(best.conf),
      "`. Replayed with it, ", Passes(*best.spare_bytes), ".");
  // The rest are variations on stock, and add nothing to it.
  if (!best.conf.expandable_segments && best.conf.settings == PyTorchSettings())
    return text;
  std::vector<std::string> others;
  for (const Trial::Setting& setting : trial.settings) {
    if (&setting == &best || !margin.IsMetBy(setting.spare_bytes)) continue;
    others.push_back(absl::StrCat(Typed(setting), " (",
                                  FormatSize(*setting.spare_bytes), ")"));
  }
  if (others.empty()) return text;
  return absl::StrCat(text, " It also passes with ",
                      absl::StrJoin(others, " or "), ".");
}

std::string NoSettingHelps(const Trial& trial, const Margin& margin) {
  const Trial::Setting& best = trial.settings.front();
  if (best.spare_bytes) {
    return absl::StrCat("No setting is likely to help. With ", Typed(best), " ",
                        Passes(*best.spare_bytes), ", but ", margin.reason,
                        ".");
  }
  std::vector<std::string> names;
  names.reserve(trial.settings.size());
  for (const Trial::Setting& setting : trial.settings) {
    names.push_back(Typed(setting));
  }
  return absl::StrCat(
      "No setting helps: replayed in the same ", FormatSize(trial.limit_bytes),
      ", the job fails with each of ", absl::StrJoin(names, ", "),
      trial.bfc_spare_bytes ? "." : ", and on bfc's allocator too.");
}

std::string Reservations(const History& history, uint64_t more) {
  std::string text = " The history ends there, so the job may need more later";
  if (more != 0) {
    absl::StrAppend(&text, "; earlier steps suggest about ", FormatSize(more),
                    " more in this step");
  }
  return text + (history.pytorch->segments.empty()
                     ? "."
                     : ". It also lacks the job's start, so the replay began "
                       "with a fresh pool, which flatters it.");
}

}  // namespace

void TryAdvice(History history, Findings& findings) {
  PrepareForReplay(history);
  const std::optional<Trial> trial = TrySettings(history);
  if (!trial || trial->settings.empty()) return;
  const uint64_t more = LikelyMoreBytes(history).value_or(0);
  const Margin margin = MarginFor(history, trial->limit_bytes, more);
  const Trial::Spare& by_setting = trial->settings.front().spare_bytes;
  const Trial::Spare& by_bfc = trial->bfc_spare_bytes;

  std::vector<std::string>& cures = findings.cures;
  if (margin.IsMetBy(by_setting)) {
    cures.push_back(SettingAdvice(*trial, margin));
  } else {
    findings.tried_in_vain = NoSettingHelps(*trial, margin);
  }
  if (margin.IsMetBy(by_bfc) && by_bfc > by_setting) {
    cures.push_back(absl::StrCat(cures.empty() ? "Run" : "Or run",
                                 " the job on bfc's allocator, with `python -m "
                                 "bfc run --conf backing=cuda SCRIPT`. "
                                 "Replayed on it, ",
                                 Passes(*by_bfc), "."));
  }
  if (!cures.empty()) cures.front() += Reservations(history, more);
}

}  // namespace bfc
