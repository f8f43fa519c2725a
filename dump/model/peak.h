#ifndef BFC_DUMP_MODEL_PEAK_H_
#define BFC_DUMP_MODEL_PEAK_H_

#include <cstddef>
#include <cstdint>

#include "dump/model/history.h"

namespace bfc {

// The first moment at which the most bytes are live, counting the buffers that
// were live at the start.
struct Peak {
  uint64_t bytes = 0;
  size_t events = 0;  // How many have happened by then.
  int64_t step = 0;
};

Peak FindPeak(const History& history);

}  // namespace bfc

#endif  // BFC_DUMP_MODEL_PEAK_H_
