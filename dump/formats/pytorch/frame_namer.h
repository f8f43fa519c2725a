#ifndef BFC_DUMP_FORMATS_PYTORCH_FRAME_NAMER_H_
#define BFC_DUMP_FORMATS_PYTORCH_FRAME_NAMER_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "dump/formats/name_table.h"
#include "dump/formats/pytorch/pickle.h"

namespace bfc {

// Names an allocation after its stack: the innermost Python frame and, if that
// is PyTorch's own, the first one that is not, as in
// "linear.py:125 forward < model.py:39 attention". The backward pass has no
// Python frames, so there the name is the autograd node or the operator.
class FrameNamer {
 public:
  // An index into names().
  uint32_t NameOf(Pickle::Value frames);
  const NameTable& names() const { return names_; }

 private:
  // Later kinds say more.
  enum class Kind : uint8_t { kOther, kOperator, kAutograd, kPyTorch, kUser };
  struct Frame {
    Kind kind = Kind::kOther;
    uint32_t name = 0;
  };

  Frame Describe(Pickle::Value frame);
  uint32_t NameOfNew(Pickle::Value frames);

  NameTable names_;
  // By the id of the object, since snapshots share frames and whole stacks.
  absl::flat_hash_map<uint32_t, Frame> frames_;
  absl::flat_hash_map<uint32_t, uint32_t> stacks_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_FRAME_NAMER_H_
