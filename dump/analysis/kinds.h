// Tells weights, gradients, optimizer state and activations apart.
#ifndef BFC_DUMP_ANALYSIS_KINDS_H_
#define BFC_DUMP_ANALYSIS_KINDS_H_

#include "dump/analysis/step_structure.h"
#include "dump/model/history.h"

namespace bfc {

// Sets Provenance::kind in every buffer, from its stack, its lifetime, and the
// fact that a gradient is as large as its weight. Leaks must be marked first.
void TellKinds(const StepStructure& structure, History& history);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_KINDS_H_
