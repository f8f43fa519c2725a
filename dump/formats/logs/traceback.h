// Python's tracebacks, as the interpreter, IPython and Rich print them.
#ifndef BFC_DUMP_FORMATS_LOGS_TRACEBACK_H_
#define BFC_DUMP_FORMATS_LOGS_TRACEBACK_H_

#include <cstddef>

#include "allocator/state/state.h"
#include "dump/formats/logs/passage.h"

namespace bfc::internal::logs {

// Makes the frames that end just before the error at `end`, and begin no
// earlier than `begin`, the stack of the failed request. The statement that
// failed, if it is shown, comes last, as an operator.
void ReadTraceback(const Passage& passage, size_t begin, size_t end,
                   State& state);

// Some programs print the error first, at `begin`. Does nothing if the state
// has a stack already.
void ReadLaterTraceback(const Passage& passage, size_t begin, size_t end,
                        State& state);

// Of two tellings of one failure, keeps the stack that shows more.
void KeepFullerTraceback(const State& other, State& state);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_TRACEBACK_H_
