// Every fact that a row of cause.cc, advice.cc or remedies.cc may name.
#ifndef BFC_DUMP_ANSWER_EVIDENCE_H_
#define BFC_DUMP_ANSWER_EVIDENCE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/analysis/holders.h"
#include "dump/answer/facts.h"
#include "dump/answer/trials.h"

namespace bfc {

// Who failed, on what, and what the figures say. Sets every such fact, also
// those that do not hold.
void AddFailureFacts(const State& state, Figures figures, Facts& facts);

// What the tensors are. `most` is all that the pool could get; 0 if unknown.
void AddHolderFacts(const Holders& holders, const Hindsight& hindsight,
                    uint64_t most, Facts& facts);

// Which tools ran, which part of the job asked, and what the message's reader
// made of it. It builds on the facts above.
void AddSceneFacts(const State& state, const Figures& figures, Facts& facts);
// For a test: see Facts::Undefined().
std::string UndefinedInScene(const Facts& facts);

// What replays showed. Call it last. Returns the trials, of which none counts
// as running if the facts so far say that the job would die all the same.
std::vector<Trial> AddTrialFacts(const Hindsight& hindsight, Facts& facts);

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_EVIDENCE_H_
