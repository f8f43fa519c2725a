#ifndef BFC_DUMP_FORMATS_PYTORCH_FRAME_NAMER_H_
#define BFC_DUMP_FORMATS_PYTORCH_FRAME_NAMER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "dump/formats/parts/name_table.h"
#include "dump/formats/parts/stack_table.h"
#include "dump/formats/pytorch/pickle.h"

namespace bfc {

// Reads a snapshot's lists of frames. A stack keeps every Python frame; of
// C++'s, only the autograd nodes and the operator that the program called.
//
// The name is the innermost Python frame and, if that is PyTorch's own, the
// first one that is not, as in "linear.py:125 forward < model.py:39 attention".
// The backward pass has no Python frames, so there it is the autograd node or
// the operator.
class FrameNamer {
 public:
  struct Named {
    uint32_t stack = 0;
    uint32_t name = 0;  // An index into names().
  };

  Named Read(Pickle::Value frames);
  const NameTable& names() const { return names_; }
  const StackTable& stacks() const { return table_; }

 private:
  std::optional<uint32_t> Describe(Pickle::Value frame);
  Named ReadNew(Pickle::Value frames);
  uint32_t NameOf(uint32_t stack);

  NameTable names_;
  StackTable table_;
  // By the id of the object, since snapshots share frames and whole lists.
  absl::flat_hash_map<uint32_t, std::optional<uint32_t>> frames_;
  absl::flat_hash_map<uint64_t, Named> lists_;
  // By the frames kept, innermost first.
  absl::flat_hash_map<std::vector<uint32_t>, Named> stacks_;
  std::vector<uint32_t> kept_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_FRAME_NAMER_H_
