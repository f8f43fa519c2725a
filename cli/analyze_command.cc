#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "cli/answer_json.h"
#include "cli/answer_text.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/text.h"
#include "dump/answer/answer.h"
#include "dump/model/contents.h"

namespace bfc::cli {
namespace {

namespace fs = std::filesystem;

// In order of name, without hidden files and folders.
absl::StatusOr<std::vector<std::string>> FilesUnder(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(
           folder, fs::directory_options::skip_permission_denied, error);
       !error && entry != end(entry); entry.increment(error)) {
    std::error_code broken_link;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(broken_link)) {
      files.push_back(entry->path().string());
    }
  }
  if (error) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder, ": ", error.message()));
  }
  std::ranges::sort(files);
  return files;
}

// Puts the worst file's entries first. Those of one file keep their order.
template <typename Entry>
void OrderFiles(std::vector<Entry>& entries) {
  absl::flat_hash_map<std::string, size_t> rank_of_file;
  for (const Entry* entry : WorstFirst(entries)) {
    rank_of_file.try_emplace(entry->file, rank_of_file.size());
  }
  std::ranges::stable_sort(entries, {}, [&rank_of_file](const Entry& entry) {
    return rank_of_file.at(entry.file);
  });
}

class AnalyzeCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Explain where the memory in a log, dump or profile went",
        "Reads out-of-memory messages and logs of PyTorch, JAX, TensorFlow, "
        "vLLM and more,\nmemory dumps, snapshots, profiles and traces, gzipped "
        "or not.\n\nExamples:\n"
        "  bfc analyze train.log\n"
        "  bfc analyze oom.pb --request 512MiB\n"
        "  bfc analyze logs/        a row for each rank, worst first");
    flags.Arguments("FILE", paths_, "Files or folders; - is standard input");
    flags.Size("--request", question_.request,
               "The request that failed, where the file does not say");
    holder_flags_.Declare(flags);
    selection_.DeclareReport(flags);
    selection_.DeclareAllocator(flags);
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    if (question_.request == 0) {
      return absl::InvalidArgumentError("--request must be at least 1 byte");
    }
    const absl::StatusOr<HolderView> view = holder_flags_.ToView();
    if (!view.ok()) return view.status();
    question_.full = view->full;
    for (const std::string& path : paths_) {
      std::error_code ignored;
      absl::Status status = path != "-" && fs::is_directory(path, ignored)
                                ? AddFolder(path)
                                : AddFile(path);
      if (!status.ok()) return status;
    }
    if (question_.request && !answer_.used_request) {
      Warn(
          answer_.reports.empty()
              ? "--request is ignored: there is no memory state to try it on"
              : "--request is ignored: the file names the request that failed");
    }
    OrderFiles(answer_.reports);
    OrderFiles(answer_.traces);
    if (output == Output::kJson) {
      PrintAnswerJson(answer_, view->top);
    } else {
      std::cout << AnalysisText(answer_, *view);
    }
    return Outcome::kAnswered;
  }

 private:
  // A job's folder holds other things too, so a file there may be skipped.
  absl::Status AddFolder(const std::string& folder) {
    const absl::StatusOr<std::vector<std::string>> files = FilesUnder(folder);
    if (!files.ok()) return files.status();
    absl::Status failure = absl::InvalidArgumentError("it is empty");
    bool found = false;
    for (const std::string& file : *files) {
      const absl::Status status = AddFile(file);
      found |= status.ok();
      if (status.ok()) continue;
      failure = status;
      const std::string_view why = status.message();
      Warn(absl::StrCat("skipped ", why.substr(0, why.find(". Looked for"))));
    }
    if (found) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        folder, ": no memory data in this folder: ", failure.message()));
  }

  absl::Status AddFile(const std::string& path) {
    absl::StatusOr<Contents> contents = LoadQuietly(path);
    if (!contents.ok()) return contents.status();
    const absl::StatusOr<Question> question =
        selection_.Narrow(question_, *contents, path);
    if (!question.ok()) return question.status();
    Ask(path, *std::move(contents), *question, answer_);
    KeepOnlyTheWorstWhole(answer_);
    return absl::OkStatus();
  }

  std::vector<std::string> paths_;
  Question question_;
  HolderFlags holder_flags_;
  Selection selection_;
  Answer answer_;
};

}  // namespace

std::unique_ptr<Command> NewAnalyzeCommand() {
  return std::make_unique<AnalyzeCommand>();
}

}  // namespace bfc::cli
