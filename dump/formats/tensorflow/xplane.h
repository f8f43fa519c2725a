// The .xplane.pb file of the TensorFlow and JAX profilers.
#ifndef BFC_DUMP_FORMATS_TENSORFLOW_XPLANE_H_
#define BFC_DUMP_FORMATS_TENSORFLOW_XPLANE_H_

#include "absl/status/statusor.h"
#include "dump/model/contents.h"

namespace bfc {

class XSpace;  // proto/xplane.pb.h

// A history for each allocator.
absl::StatusOr<Contents> FromXSpace(const XSpace& space);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_TENSORFLOW_XPLANE_H_
