// The data of a page. web/payload.ts declares its shape.
#ifndef BFC_DUMP_VIEW_PAYLOAD_H_
#define BFC_DUMP_VIEW_PAYLOAD_H_

#include <optional>
#include <string>
#include <vector>

#include "dump/answer/answer.h"
#include "dump/answer/explain.h"
#include "dump/view/run.h"

namespace bfc::view {

struct ExplainedRun {
  Run run;
  std::string options;
  std::string outcome;
  std::optional<StateExplanation> failure;
};

struct ExplainedHistory {
  Trace trace;
  std::vector<std::string> caveats;
  std::vector<ExplainedRun> runs;  // One, or two to set side by side.
};

// What a page shows: at least one state or history, each list worst first. The
// explanations are those that the command prints, so the two cannot disagree.
struct Subject {
  std::string file;
  std::string kind;
  std::vector<std::string> notes;
  std::vector<Report> reports;
  std::vector<ExplainedHistory> histories;
  bool opens_on_history = false;
};

std::string PayloadJson(const Subject& subject);

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_PAYLOAD_H_
