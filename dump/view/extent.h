#ifndef BFC_DUMP_VIEW_EXTENT_H_
#define BFC_DUMP_VIEW_EXTENT_H_

#include <cstdint>

namespace bfc::view {

// Some bytes of a region. Unlike an address, an offset is exact in JavaScript.
struct Extent {
  uint32_t region = 0;
  uint64_t offset = 0;
  uint64_t size = 0;

  bool operator==(const Extent&) const = default;
};

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_EXTENT_H_
