#ifndef BFC_DUMP_MODEL_CONTENTS_H_
#define BFC_DUMP_MODEL_CONTENTS_H_

#include <string>
#include <vector>

#include "allocator/state/state.h"
#include "dump/model/history.h"

namespace bfc {

// Everything that one file says about memory.
struct Contents {
  std::string kind;  // For a person, such as "TensorFlow MemoryDump".
  std::vector<State> states;
  std::vector<History> histories;
  // What the user should know about the file, such as that it was cut.
  std::vector<std::string> notes;
};

}  // namespace bfc

#endif  // BFC_DUMP_MODEL_CONTENTS_H_
