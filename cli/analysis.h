// The answer of `bfc analyze`, before it is worded.
#ifndef BFC_CLI_ANALYSIS_H_
#define BFC_CLI_ANALYSIS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "allocator/state/state.h"
#include "dump/analysis/explain_history.h"
#include "dump/analysis/explain_state.h"
#include "dump/model/history.h"

namespace bfc::cli {

struct Report {
  std::string file;
  size_t number = 1;  // Within the file.
  State state;
  StateExplanation explanation;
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

// Failures come first. Among them, and among the rest, a report is worse the
// more it needs: the bytes in use and the failed request, as a share of the
// limit if every report has one. Equals keep their order.
std::vector<const Report*> WorstFirst(const std::vector<Report>& reports);

// By peak of live bytes.
std::vector<const Trace*> WorstFirst(const std::vector<Trace>& traces);

}  // namespace bfc::cli

#endif  // BFC_CLI_ANALYSIS_H_
