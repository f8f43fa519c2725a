// What files say. The text, the JSON and the page only print it.
#ifndef BFC_DUMP_ANSWER_ANSWER_H_
#define BFC_DUMP_ANSWER_ANSWER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/state/state.h"
#include "dump/answer/explain.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc {

struct Report {
  std::string file;
  size_t number = 1;  // Within the file.
  State state;
  StateExplanation explanation;
  // Dropped from `state` by KeepOnlyTheWorstWhole().
  size_t forgotten_chunks = 0;
};

struct Trace {
  std::string file;
  History history;  // With the request that the job died of as an event.
  HistoryExplanation explanation;
  std::optional<Conclusion> death;  // That of the report on that request.
};

struct Note {
  std::string file;
  std::string text;
};

struct Answer {
  std::vector<Report> reports;
  std::vector<Trace> traces;
  std::vector<Note> notes;
  bool used_request = false;  // Some state took Question::request.
};

struct Question {
  // Which of a file's states and histories to explain: all if empty, and none
  // if past the last.
  std::optional<size_t> state;
  std::optional<size_t> history;
  std::optional<uint64_t> request;  // For states that name no failed request.
  bool full = false;                // All the advice, not only the best three.
};

// Reads a file of any kind, and works out what its tensors are. `on_progress`
// hears the share that is done.
absl::StatusOr<Contents> Open(const std::string& path,
                              const std::function<void(double)>& on_progress);

// Adds what a file holds to `answer`.
void Ask(const std::string& path, Contents contents, const Question& question,
         Answer& answer);

// Cuts the advice to what `question` asks for.
void Shorten(const Question& question, Conclusion& conclusion);

// The worst report, if it is of a failure; else null.
const Report* WorstFailure(const Answer& answer);
// That of the worst failure, else that of the worst trace, which must exist.
const Conclusion& LeadOf(const Answer& answer);

// Drops the chunks and events that only the fullest account needs, from all but
// the worst report and trace. Many files then take no more memory than two.
void KeepOnlyTheWorstWhole(Answer& answer);

// Failures come first, and of those the ones with figures. A report is then
// worse the more it needs: the bytes in use and the failed request, as a share
// of what its pool could get. Equals keep their order.
std::vector<const Report*> WorstFirst(const std::vector<Report>& reports);

// Jobs that died come first; then by peak of live bytes.
std::vector<const Trace*> WorstFirst(const std::vector<Trace>& traces);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_ANSWER_H_
