// What to try, in the terms of the tool that failed. What the user would type
// is in `backticks`.
#ifndef BFC_DUMP_ANSWER_ADVICE_H_
#define BFC_DUMP_ANSWER_ADVICE_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dump/answer/facts.h"

namespace bfc {

// A row of advice. It is left out if its text cannot be filled in.
struct Step {
  std::string_view when;
  std::string_view text;
};

// Only what the facts support, most promising first. They must include the
// cause. `told` are the remedies that the file itself carries.
std::vector<std::string> Advise(const Facts& facts,
                                const std::vector<std::string>& told);

// What would not help, and why. May be empty.
std::string RuledOut(const Facts& facts);

// Each tool's own way to do what the advice asks: the table of remedies.cc.
std::span<const Phrase> Remedies();
// The rows of it that job_remedies.cc has.
std::span<const Phrase> JobRemedies();

// The tables of message_advice.cc.
std::span<const Step> MessageSteps();
std::span<const Step> BlindSteps();

// For a test: see Facts::Undefined().
std::string UndefinedInAdvice(const Facts& facts);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_ADVICE_H_
