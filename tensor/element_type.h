#ifndef BFC_TENSOR_ELEMENT_TYPE_H_
#define BFC_TENSOR_ELEMENT_TYPE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bfc {

enum class ElementType : uint8_t {
  kF32,
  kF64,
  kF16,
  kBF16,
  kS8,
  kS16,
  kS32,
  kS64,
  kU8,
  kU16,
  kU32,
  kU64,
};

size_t BytesPerElement(ElementType type);
bool IsInteger(ElementType type);
// As oneDNN spells it: "f32", "bf16", "u8".
std::string_view ElementTypeName(ElementType type);

}  // namespace bfc

#endif  // BFC_TENSOR_ELEMENT_TYPE_H_
