#include <algorithm>
#include <cstddef>
#include <cstdint>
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
#include "cli/analysis.h"
#include "cli/analysis_text.h"
#include "cli/answer_json.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/holder_flags.h"
#include "cli/text.h"
#include "dump/analysis/explain_state.h"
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
    flags.Size("--request", request_,
               "The request that failed, where the file does not say");
    holder_flags_.Declare(flags);
    selection_.DeclareReport(flags);
    selection_.DeclareAllocator(flags);
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    if (request_ == 0) {
      return absl::InvalidArgumentError("--request must be at least 1 byte");
    }
    const absl::StatusOr<HolderView> view = holder_flags_.ToView();
    if (!view.ok()) return view.status();
    for (const std::string& path : paths_) {
      std::error_code ignored;
      absl::Status status = path != "-" && fs::is_directory(path, ignored)
                                ? AddFolder(path)
                                : AddFile(path);
      if (!status.ok()) return status;
    }
    if (request_ && !used_request_) {
      Warn(
          analysis_.reports.empty()
              ? "--request is ignored: there is no memory state to try it on"
              : "--request is ignored: the file names the request that failed");
    }
    OrderFiles(analysis_.reports);
    OrderFiles(analysis_.traces);
    if (output == Output::kJson) {
      PrintAnalysisJson(analysis_, view->top);
    } else {
      std::cout << AnalysisText(analysis_, *view);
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
    Choice choice;
    if (selection_.names_state()) {
      const auto picked = selection_.PickState(*contents, path);
      if (!picked.ok()) return picked.status();
      choice.state = *picked;
    }
    if (selection_.names_history()) {
      const auto picked = selection_.PickHistory(*contents, path);
      if (!picked.ok()) return picked.status();
      choice.history = *picked;
    }

    for (size_t i = 0; request_ && i < contents->states.size(); ++i) {
      if (choice.state.value_or(i) != i) continue;
      used_request_ |= AssumeFailedRequest(contents->states[i], *request_);
    }
    AddContents(path, *std::move(contents), analysis_, choice);
    KeepOnlyTheWorstWhole(analysis_);
    return absl::OkStatus();
  }

  std::vector<std::string> paths_;
  std::optional<uint64_t> request_;
  HolderFlags holder_flags_;
  Selection selection_;
  Analysis analysis_;
  bool used_request_ = false;
};

}  // namespace

std::unique_ptr<Command> NewAnalyzeCommand() {
  return std::make_unique<AnalyzeCommand>();
}

}  // namespace bfc::cli
