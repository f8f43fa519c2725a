// The data of a page. web/payload.ts declares its shape.
#ifndef BFC_DUMP_VIEW_PAYLOAD_H_
#define BFC_DUMP_VIEW_PAYLOAD_H_

#include <string>
#include <vector>

#include "allocator/state/state.h"
#include "dump/model/history.h"
#include "dump/view/run.h"

namespace bfc::view {

struct ReplayedHistory {
  History history;
  std::vector<Run> runs;  // One, or two to set side by side.
};

// What a page shows: at least one state or history.
struct Subject {
  std::string file;
  std::string kind;
  std::vector<std::string> notes;
  std::vector<State> states;
  std::vector<ReplayedHistory> histories;
  bool opens_on_history = false;
};

std::string PayloadJson(const Subject& subject);

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_PAYLOAD_H_
