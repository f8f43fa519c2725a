// The answer of `bfc analyze`, before it is worded.
#ifndef BFC_CLI_ANALYSIS_H_
#define BFC_CLI_ANALYSIS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "allocator/state/state.h"
#include "dump/analysis/explain_history.h"
#include "dump/analysis/explain_state.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc::cli {

struct Report {
  std::string file;
  size_t number = 1;  // Within the file.
  State state;
  StateExplanation explanation;
  size_t forgotten_chunks =
      0;  // Dropped from `state` by KeepOnlyTheWorstWhole.
};

struct Trace {
  std::string file;
  History history;
  HistoryExplanation explanation;
};

struct Note {
  std::string file;
  std::string text;
};

struct Analysis {
  std::vector<Report> reports;
  std::vector<Trace> traces;
  std::vector<Note> notes;
};

// Which of a file's states and histories to explain; all, if empty.
struct Choice {
  std::optional<size_t> state;
  std::optional<size_t> history;
};

// Explains what a file holds.
void AddContents(const std::string& path, Contents contents, Analysis& analysis,
                 const Choice& choice = {});

// Drops the chunks and events that only the fullest account needs, from all but
// the worst report and trace. Many files then take no more memory than two.
void KeepOnlyTheWorstWhole(Analysis& analysis);

// Failures come first, and of those the ones with figures. A report is then
// worse the more it needs: the bytes in use and the failed request, as a share
// of what its pool could get. Equals keep their order.
std::vector<const Report*> WorstFirst(const std::vector<Report>& reports);

// Jobs that died come first; then by peak of live bytes.
std::vector<const Trace*> WorstFirst(const std::vector<Trace>& traces);

}  // namespace bfc::cli

#endif  // BFC_CLI_ANALYSIS_H_
