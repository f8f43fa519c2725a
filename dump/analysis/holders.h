// Who holds memory.
#ifndef BFC_DUMP_ANALYSIS_HOLDERS_H_
#define BFC_DUMP_ANALYSIS_HOLDERS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/model/history.h"

namespace bfc {

struct Holding {
  std::string name;  // Empty if unknown.
  uint64_t count = 0;
  uint64_t bytes = 0;
};

struct SizeHolding {
  uint64_t size = 0;
  uint64_t count = 0;

  uint64_t bytes() const { return size * count; }
};

// A line of the user's own code.
struct LineHolding {
  std::string line;  // As "train.py:29".
  std::string file;  // The whole path.
  std::string function;
  uint64_t count = 0;
  uint64_t bytes = 0;
  std::vector<Holding> calls;  // What allocated beneath it.
};

struct KindHolding {
  TensorKind kind = TensorKind::kOther;
  uint64_t count = 0;
  uint64_t bytes = 0;
  std::string detail;  // Such as "3 GiB of them in the loss". May be empty.
};

// The lists are whole, with the most bytes first.
struct Holders {
  uint64_t count = 0;
  uint64_t bytes = 0;
  std::vector<Holding> by_operator;
  std::vector<SizeHolding> by_size;

  // These need stacks, and leave out the tensors that have no line or module.
  std::vector<LineHolding> by_line;
  std::vector<Holding> by_module;
  // All five, from weights to other, or none if the file has no stacks.
  std::vector<KindHolding> kinds;
  // Which recording would tell more, if much is untold. dump/answer words it.
  std::string kinds_hint;

  // Parts of those kinds that have a remedy of their own.
  struct Parts {
    uint64_t loss = 0;  // Of the activations.
    uint64_t key_value_cache = 0;
    uint64_t checkpointed = 0;
    uint64_t optimizer_temporaries = 0;  // Of other.
    // What the Trainer of Transformers keeps of each batch that it evaluates.
    // It may count as leaked too.
    uint64_t predictions = 0;
    uint64_t without_stack = 0;
  } parts;

  // The tensors that pile up step after step, by where they were made.
  std::vector<Holding> leaked;
  uint64_t leaked_bytes = 0;

  uint64_t BytesOf(TensorKind kind) const;
};

// Of the chunks in use.
Holders HoldersOf(const State& state);
// Of the buffers that are live after so many events, as requested.
Holders HoldersAfter(const History& history, size_t events);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_HOLDERS_H_
