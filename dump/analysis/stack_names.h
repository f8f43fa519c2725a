// What to call a stack, in the terms of the person who wrote the program.
#ifndef BFC_DUMP_ANALYSIS_STACK_NAMES_H_
#define BFC_DUMP_ANALYSIS_STACK_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "allocator/state/provenance.h"

namespace bfc {

// As in JSON, and as in a sentence: "optimizer" and "optimizer state".
std::string_view KindName(TensorKind kind);
std::string_view KindLabel(TensorKind kind);

// "train.py:29 main", or "aten::linear".
std::string FrameLabel(const Frame& frame);

// "transformers.loss.loss_utils" for an installed file, and "model" for the
// user's own.
std::string PythonModule(const Frame& frame);

// Whether it is Python, and part of PyTorch itself.
bool IsPyTorchs(const Frame& frame);

struct Site {
  // The innermost frame outside installed libraries, or null. Points into the
  // stacks.
  const Frame* user = nullptr;
  std::string line;  // That frame, as "train.py:29".
  // What allocated beneath it, as "aten::linear < modeling_llama.py:183
  // forward". Empty if the stack ends at the line.
  std::string call;
};

Site SiteOf(const Stacks& stacks, uint32_t stack);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_STACK_NAMES_H_
