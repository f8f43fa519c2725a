// The files that a command names: reading, choosing within, and guarding them.
#ifndef BFC_CLI_FILES_H_
#define BFC_CLI_FILES_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/command.h"
#include "dump/answer/answer.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc::cli {

// Reads a file of any kind, with a progress bar. Load() also prints the file's
// notes on standard error.
absl::StatusOr<Contents> LoadQuietly(const std::string& path);
absl::StatusOr<Contents> Load(const std::string& path);

// --allocator and --report. Without the flag, the history with the highest peak
// or the first state is chosen, and standard error says that there are others.
class Selection {
 public:
  void DeclareAllocator(Flags& flags);
  void DeclareReport(Flags& flags);
  // Under another name, for a command's second file.
  void DeclareReport(Flags& flags, const std::string& name,
                     const std::string& help);
  bool names_history() const { return allocator_.has_value(); }
  bool names_state() const { return report_.has_value(); }

  // These return indices into `contents`; `path` is for messages.
  absl::StatusOr<size_t> PickHistory(const Contents& contents,
                                     const std::string& path) const;
  absl::StatusOr<size_t> PickState(const Contents& contents,
                                   const std::string& path) const;
  // The state and the history that the flags name, if any.
  absl::StatusOr<Question> Narrow(Question question, const Contents& contents,
                                  const std::string& path) const;
  // The answer on one history, ready to replay, and on its allocator's states.
  absl::StatusOr<Answer> LoadJob(const std::string& path,
                                 const Question& question) const;
  // Load() and PickHistory() in one.
  absl::StatusOr<History> LoadHistory(const std::string& path) const;

 private:
  std::optional<std::string> allocator_;
  std::optional<int> report_;
};

// Fails if `output` is one of `inputs`, under whatever name.
absl::Status RefuseToOverwrite(const std::string& output,
                               const std::vector<std::string>& inputs);

}  // namespace bfc::cli

#endif  // BFC_CLI_FILES_H_
