#include "tensor/element_type.h"

#include <iterator>

namespace bfc {
namespace {

struct Traits {
  std::string_view name;
  size_t bytes;
  bool integer;
};

// In the order of ElementType.
constexpr Traits kTraits[] = {
    {"f32", 4, false}, {"f64", 8, false}, {"f16", 2, false}, {"bf16", 2, false},
    {"s8", 1, true},   {"s16", 2, true},  {"s32", 4, true},  {"s64", 8, true},
    {"u8", 1, true},   {"u16", 2, true},  {"u32", 4, true},  {"u64", 8, true},
};
static_assert(std::size(kTraits) == static_cast<size_t>(ElementType::kU64) + 1);

const Traits& TraitsOf(ElementType type) {
  return kTraits[static_cast<size_t>(type)];
}

}  // namespace

size_t BytesPerElement(ElementType type) { return TraitsOf(type).bytes; }

bool IsInteger(ElementType type) { return TraitsOf(type).integer; }

std::string_view ElementTypeName(ElementType type) {
  return TraitsOf(type).name;
}

}  // namespace bfc
