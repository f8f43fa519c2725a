// An answer, for a person.
#ifndef BFC_CLI_ANSWER_TEXT_H_
#define BFC_CLI_ANSWER_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "cli/text.h"
#include "dump/answer/answer.h"

namespace bfc::cli {

enum class Grouping : uint8_t { kLine, kModule, kOperator, kKind, kSize };

// What the user asked to see.
struct HolderView {
  std::optional<Grouping> by;  // If empty, what the file tells best.
  std::optional<size_t> top;   // Rows in each table or list.
  bool full = false;           // Every section, however long.
};

// --by, --top and --full.
class HolderFlags {
 public:
  void Declare(Flags& flags);
  absl::StatusOr<HolderView> ToView() const;

 private:
  std::optional<std::string> by_;
  std::optional<int> top_;
  bool full_ = false;
};

// A row for each report and history, if there are several, and the worst
// explained.
std::string AnalysisText(const Answer& answer, const HolderView& view = {});

// The cause, then `context` (which says whose state this is), the advice and
// the figures. `notes` are paragraphs that are added if there is room.
void AddState(const State& state, const StateExplanation& explanation,
              std::string_view context, const std::vector<std::string>& notes,
              const HolderView& view, Screen& screen);

// What to try, and what not. Starts with an empty line, unless it is empty.
std::string AdviceText(const Conclusion& conclusion);
std::string TrialsText(const Conclusion& conclusion);

// `unit` is "chunk" or "buffer".
void AddHolders(const Holders& holders, std::string_view unit,
                const HolderView& view, Screen& screen);

// For a table's cell.
std::string OperatorLabel(std::string_view name);

}  // namespace bfc::cli

#endif  // BFC_CLI_ANSWER_TEXT_H_
