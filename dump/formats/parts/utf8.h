#ifndef BFC_DUMP_FORMATS_PARTS_UTF8_H_
#define BFC_DUMP_FORMATS_PARTS_UTF8_H_

#include <string>
#include <string_view>

namespace bfc {

// `bytes`, with each one that is no part of a UTF-8 character spelled \xNN.
std::string EscapeInvalidUtf8(std::string_view bytes);

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_UTF8_H_
