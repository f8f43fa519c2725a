// Lines that show a lack of memory in no known wording, or an end that is
// usually one. They count only in a log that tells of no other failure.
#ifndef BFC_DUMP_FORMATS_LOGS_GUESSES_H_
#define BFC_DUMP_FORMATS_LOGS_GUESSES_H_

#include <cstddef>
#include <optional>

#include "allocator/state/state.h"
#include "dump/formats/logs/passage.h"

namespace bfc::internal::logs {

class BestGuess {
 public:
  // Looks at one line. Its traceback begins no earlier than `earliest`.
  void Notice(const Passage& passage, size_t piece, size_t earliest);

  // Empty if no line shows a failure. `ended_badly` says that the log is known
  // to tell of an error, so that a mere mention of memory counts too.
  std::optional<State> Failure(bool ended_badly) const;

 private:
  struct Candidate {
    size_t row = 0;
    bool is_error = false;  // The line itself says that something failed.
    State state;
  };

  std::optional<Candidate> best_;
  bool stopped_on_purpose_ = false;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_GUESSES_H_
