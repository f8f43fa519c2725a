#ifndef BFC_DUMP_ANALYSIS_MODULES_H_
#define BFC_DUMP_ANALYSIS_MODULES_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "allocator/state/provenance.h"

namespace bfc {

// Names the module in which each of `wanted` allocated; empty if unknown.
//
// A watched job's stacks have the name: "model.layers.3.mlp". Others have no
// class names, so a torch.nn.Module goes by the lines of its `forward` or
// `__init__`: "transformers.models.llama.modeling_llama:64-67 forward", and
// PyTorch's own count as part of the module that uses them. Outside any, the
// name is the Python module alone: "torch.optim.adam".
std::vector<std::string> ModuleNames(const Stacks& stacks,
                                     std::span<const uint32_t> wanted);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_MODULES_H_
