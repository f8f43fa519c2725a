#include "dump/answer/words.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/base/byte_size.h"
#include "dump/analysis/outlook.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

std::string RequestText(const History& history, const FailedRequest& failure) {
  std::string text = absl::StrCat("for ", FormatSize(failure.request.bytes));
  if (history.has_steps) absl::StrAppend(&text, " in step ", failure.step);
  return text;
}

std::string DeathText(const History& history) {
  const std::string died = absl::StrCat(
      "The job died of a request ",
      RequestText(history, history.failures.back()),
      ", and the history ends there, so these figures are a lower bound. ");
  const std::optional<uint64_t> more = LikelyMoreBytes(history);
  if (!more) {
    return died +
           "No earlier step shows what would have come next; the job may need "
           "much more.";
  }
  if (*more == 0) {
    return died +
           "In earlier steps that request was the peak, but a later step may "
           "need more.";
  }
  return absl::StrCat(
      died, "In earlier steps the peak came later in the step: about ",
      FormatSize(*more), " more is likely.");
}

}  // namespace

std::string WithCommas(uint64_t number) {
  std::string digits = absl::StrCat(number);
  for (size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, 1, ',');
  }
  return digits;
}

std::string Counted(uint64_t number, std::string_view noun) {
  return absl::StrCat(WithCommas(number), " ", noun, number == 1 ? "" : "s");
}

std::string Percent(uint64_t part, uint64_t whole) {
  if (whole == 0) return "-";
  return absl::StrFormat(
      "%.1f%%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string Listed(std::vector<std::string> items) {
  if (items.size() < 2) return absl::StrJoin(items, "");
  const std::string last = items.back();
  items.pop_back();
  return absl::StrCat(absl::StrJoin(items, ", "), " and ", last);
}

std::string SizeIfAny(uint64_t bytes) {
  return bytes == 0 ? "" : FormatSize(bytes);
}

std::string BoundsCaveat(const History& history) {
  if (history.frees_unknown) {
    return "The file's frees cannot be paired with its allocations, so every "
           "buffer is kept to the end: these figures are an upper bound.";
  }
  std::vector<std::string> sentences;
  if (history.died) sentences.push_back(DeathText(history));
  if (history.cut) {
    sentences.push_back(absl::StrCat(
        "The history is cut: it begins with a pool ",
        history.pool_at_start_bytes == 0
            ? ""
            : absl::StrCat("of ", FormatSize(history.pool_at_start_bytes),
                           ", "),
        "much larger than the rest of it needs. The job's busiest part is "
        "probably missing, so these figures are a lower bound. Record from the "
        "start",
        history.pytorch ? ", with a larger max_entries." : "."));
  }
  if (history.hides_live_at_start) {
    sentences.emplace_back(
        "The file does not list all that was live when it began, so these "
        "figures are a lower bound.");
  }
  if (const size_t survived = history.failures.size() - (history.died ? 1 : 0);
      survived != 0) {
    sentences.push_back(absl::StrCat(
        "The job went on after ", Counted(survived, "failed request"),
        survived == 1 ? ", " : ", the last ",
        RequestText(history, history.failures[survived - 1]),
        ", which these figures leave out."));
  }
  return absl::StrJoin(sentences, " ");
}

std::string MatchText(uint64_t matched, uint64_t made) {
  return absl::StrCat(
      "Under the job's own settings, ", WithCommas(matched), " of ",
      Counted(made, "allocation"), " landed on the addresses that it recorded.",
      matched >= made - made / 20
          ? ""
          : " The replay differs from the job, so take PyTorch's figures as "
            "estimates.");
}

}  // namespace bfc
