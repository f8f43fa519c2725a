// Reads and writes elements of any type as numbers, rounding as oneDNN does.
#ifndef BFC_TENSOR_ELEMENT_CONVERSION_H_
#define BFC_TENSOR_ELEMENT_CONVERSION_H_

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>

#include "tensor/element_type.h"

namespace bfc::internal {

// The upper half of a float.
class BFloat16 {
 public:
  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    constexpr uint32_t kQuietBit = 0x40;
    const uint32_t odd = bits >> 16 & 1;
    // Rounding a NaN could carry into its exponent and sign.
    bits_ = std::isnan(value) ? bits >> 16 | kQuietBit
                              : (bits + 0x7fff + odd) >> 16;
  }
  explicit operator float() const {
    return std::bit_cast<float>(uint32_t{bits_} << 16);
  }

 private:
  uint16_t bits_;
};

// Calls `visit` with a value of the C++ type that stores `type`.
template <typename Visitor>
void VisitStorageType(ElementType type, Visitor visit) {
  // clang-format off
  switch (type) {
    case ElementType::kF32: return visit(float{});
    case ElementType::kF64: return visit(double{});
    case ElementType::kF16: return visit(_Float16{});
    case ElementType::kBF16: return visit(BFloat16{});
    case ElementType::kS8: return visit(int8_t{});
    case ElementType::kS16: return visit(int16_t{});
    case ElementType::kS32: return visit(int32_t{});
    case ElementType::kS64: return visit(int64_t{});
    case ElementType::kU8: return visit(uint8_t{});
    case ElementType::kU16: return visit(uint16_t{});
    case ElementType::kU32: return visit(uint32_t{});
    case ElementType::kU64: return visit(uint64_t{});
  }
  // clang-format on
}

template <typename Number, typename Stored>
Number ToNumber(Stored stored) {
  if constexpr (std::is_same_v<Stored, BFloat16>) {
    return static_cast<float>(stored);
  } else {
    return static_cast<Number>(stored);
  }
}

// Rounds to nearest, ties to even. Integers saturate, and take NaN as 0.
template <typename Stored, typename Number>
Stored FromNumber(Number number) {
  if constexpr (std::is_integral_v<Stored>) {
    using Limits = std::numeric_limits<Stored>;
    if (std::isnan(number)) return 0;
    if (number <= static_cast<Number>(Limits::min())) return Limits::min();
    if (number >= static_cast<Number>(Limits::max())) return Limits::max();
    return static_cast<Stored>(std::rint(number));
  } else {
    return static_cast<Stored>(number);
  }
}

// numbers[i] = the element at offsets[i], which need not be aligned.
template <typename Number>
void LoadElements(ElementType type, const std::byte* elements,
                  std::span<const int64_t> offsets, Number* numbers) {
  VisitStorageType(type, [=]<typename Stored>(Stored stored) {
    for (size_t i = 0; i < offsets.size(); ++i) {
      std::memcpy(&stored, elements + offsets[i] * sizeof stored,
                  sizeof stored);
      numbers[i] = ToNumber<Number>(stored);
    }
  });
}

// The element at offsets[i] = numbers[i].
template <typename Number>
void StoreElements(ElementType type, std::byte* elements,
                   std::span<const int64_t> offsets, const Number* numbers) {
  VisitStorageType(type, [=]<typename Stored>(Stored stored) {
    for (size_t i = 0; i < offsets.size(); ++i) {
      stored = FromNumber<Stored>(numbers[i]);
      std::memcpy(elements + offsets[i] * sizeof stored, &stored,
                  sizeof stored);
    }
  });
}

}  // namespace bfc::internal

#endif  // BFC_TENSOR_ELEMENT_CONVERSION_H_
