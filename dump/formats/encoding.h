#ifndef BFC_DUMP_FORMATS_ENCODING_H_
#define BFC_DUMP_FORMATS_ENCODING_H_

#include <cstdint>

namespace bfc {

// How a protocol buffer is spelled in a file.
enum class Encoding : uint8_t { kBinary, kText, kJson };

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_ENCODING_H_
