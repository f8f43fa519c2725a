#include "cli/files.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "dump/answer/answer.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "dump/model/peak.h"
#include "dump/replay/prepare.h"

namespace bfc::cli {
namespace {

std::string QuotedName(const History& history) {
  return "\"" + Printable(history.allocator_name.value_or("")) + "\"";
}

std::string QuotedNames(const std::vector<History>& histories) {
  return absl::StrJoin(histories, ", ",
                       [](std::string* out, const History& history) {
                         *out += QuotedName(history);
                       });
}

}  // namespace

absl::StatusOr<Contents> LoadQuietly(const std::string& path) {
  Progress progress(absl::StrCat("Reading ", path));
  return Open(path, progress.Callback());
}

absl::StatusOr<Contents> Load(const std::string& path) {
  absl::StatusOr<Contents> contents = LoadQuietly(path);
  if (!contents.ok()) return contents;
  for (const std::string& note : contents->notes) {
    Warn(absl::StrCat(path, ": ", note));
  }
  return contents;
}

void Selection::DeclareAllocator(Flags& flags) {
  flags.Option("--allocator", "NAME", allocator_,
               "Whose history to use, where the file holds several");
}

void Selection::DeclareReport(Flags& flags) {
  DeclareReport(
      flags, "--report",
      "Which state to use, counting from 1, where the file holds several");
}

void Selection::DeclareReport(Flags& flags, const std::string& name,
                              const std::string& help) {
  flags.Number(name, report_, help);
}

absl::StatusOr<size_t> Selection::PickHistory(const Contents& contents,
                                              const std::string& path) const {
  const std::vector<History>& histories = contents.histories;
  if (histories.empty()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s (%s) holds no history of allocations and frees; `bfc analyze` "
        "says what it does hold",
        path, contents.kind));
  }
  if (allocator_) {
    for (size_t i = 0; i < histories.size(); ++i) {
      if (histories[i].allocator_name.value_or("") == *allocator_) return i;
    }
    const bool unnamed = histories.size() == 1 && !histories[0].allocator_name;
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s has no allocator \"%s\"; it has %s", path, *allocator_,
        unnamed ? "one, with no name" : QuotedNames(histories)));
  }
  if (histories.size() == 1) return 0;
  // Without its frees, a history's peak means nothing.
  const auto largest =
      std::ranges::max_element(histories, {}, [](const History& history) {
        return history.frees_unknown ? 0 : FindPeak(history).bytes;
      });
  Warn(absl::StrFormat(
      "%s holds the allocators %s; using %s, which has the highest peak. "
      "Choose with --allocator NAME.",
      path, QuotedNames(histories), QuotedName(*largest)));
  return largest - histories.begin();
}

absl::StatusOr<size_t> Selection::PickState(const Contents& contents,
                                            const std::string& path) const {
  const size_t count = contents.states.size();
  if (count == 0) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s (%s) holds no memory state; `bfc replay --dump` makes one from a "
        "history",
        path, contents.kind));
  }
  const size_t number = report_.value_or(1);
  if (number > count) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "--report %d: %s holds %s", number, path, Counted(count, "report")));
  }
  if (!report_ && count > 1) {
    Warn(absl::StrFormat(
        "%s holds %d reports; using the first. Choose with --report N.", path,
        count));
  }
  return number - 1;
}

absl::StatusOr<Question> Selection::Narrow(Question question,
                                           const Contents& contents,
                                           const std::string& path) const {
  if (names_state()) {
    const absl::StatusOr<size_t> index = PickState(contents, path);
    if (!index.ok()) return index.status();
    question.state = *index;
  }
  if (names_history()) {
    const absl::StatusOr<size_t> index = PickHistory(contents, path);
    if (!index.ok()) return index.status();
    question.history = *index;
  }
  return question;
}

absl::StatusOr<Answer> Selection::LoadJob(const std::string& path,
                                          const Question& question) const {
  absl::StatusOr<Contents> contents = Load(path);
  if (!contents.ok()) return contents.status();
  const absl::StatusOr<size_t> index = PickHistory(*contents, path);
  if (!index.ok()) return index.status();
  Question narrowed = question;
  narrowed.history = *index;
  Answer job;
  Ask(path, *std::move(contents), narrowed, job);
  History& history = job.traces[0].history;
  std::erase_if(job.reports, [&history](const Report& report) {
    return report.state.allocator_name != history.allocator_name;
  });
  PrepareForReplay(history);
  return job;
}

absl::StatusOr<History> Selection::LoadHistory(const std::string& path) const {
  absl::StatusOr<Contents> contents = Load(path);
  if (!contents.ok()) return contents.status();
  const absl::StatusOr<size_t> index = PickHistory(*contents, path);
  if (!index.ok()) return index.status();
  return std::move(contents->histories[*index]);
}

absl::Status RefuseToOverwrite(const std::string& output,
                               const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(output, input == "-" ? "/dev/stdin" : input,
                                    missing)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s is also the input; choose another name for the output", output));
    }
  }
  return absl::OkStatus();
}

}  // namespace bfc::cli
