// The one cause that an answer's first line and first advice are about.
#ifndef BFC_DUMP_ANSWER_CAUSE_H_
#define BFC_DUMP_ANSWER_CAUSE_H_

#include <string>
#include <string_view>

#include "dump/answer/facts.h"

namespace bfc {

struct Diagnosis {
  std::string_view label;
  std::string_view title;
  std::string headline;
};

// Finds the cause, and adds its word to `facts`.
Diagnosis Diagnose(Facts& facts);

// For a test: see Facts::Undefined().
std::string UndefinedInCauses(const Facts& facts);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_CAUSE_H_
