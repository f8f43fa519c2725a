// Addresses, byte counts and page counts, as types that cannot be mixed. They
// are enumerations, so they compile to what plain integers would.
#ifndef BFC_ALLOCATOR_BASE_UNITS_H_
#define BFC_ALLOCATOR_BASE_UNITS_H_

#include <cstdint>

namespace bfc::internal {

enum class Address : uint64_t {};
enum class Bytes : uint64_t {};
enum class Pages : uint64_t {};

// Never that of a chunk.
inline constexpr Address kNoAddress{0};
inline constexpr Bytes kNoBytes{0};
// Every chunk's address and size is a multiple of this.
inline constexpr Bytes kGranule{256};
// The largest size, alignment or limit. Sums of a few cannot overflow.
inline constexpr Bytes kMaxBytes{uint64_t{1} << 60};

// For where a value leaves the allocator, or is hashed.
constexpr uint64_t Raw(Address address) {
  return static_cast<uint64_t>(address);
}
constexpr uint64_t Raw(Bytes bytes) { return static_cast<uint64_t>(bytes); }
constexpr uint64_t Raw(Pages pages) { return static_cast<uint64_t>(pages); }

inline Address AddressOf(const void* pointer) {
  return Address{reinterpret_cast<uintptr_t>(pointer)};
}
inline void* PointerTo(Address address) {
  return reinterpret_cast<void*>(Raw(address));
}

constexpr Bytes operator+(Bytes a, Bytes b) { return Bytes{Raw(a) + Raw(b)}; }
constexpr Bytes operator-(Bytes a, Bytes b) { return Bytes{Raw(a) - Raw(b)}; }
constexpr Bytes operator*(uint64_t n, Bytes a) { return Bytes{n * Raw(a)}; }
constexpr Bytes operator/(Bytes a, uint64_t n) { return Bytes{Raw(a) / n}; }
constexpr Bytes& operator+=(Bytes& a, Bytes b) { return a = a + b; }
constexpr Bytes& operator-=(Bytes& a, Bytes b) { return a = a - b; }

constexpr Address operator+(Address a, Bytes b) {
  return Address{Raw(a) + Raw(b)};
}
constexpr Address operator-(Address a, Bytes b) {
  return Address{Raw(a) - Raw(b)};
}
constexpr Bytes operator-(Address a, Address b) {
  return Bytes{Raw(a) - Raw(b)};
}
constexpr Address& operator+=(Address& a, Bytes b) { return a = a + b; }

constexpr Pages PagesIn(Bytes bytes, Bytes page_size) {
  return Pages{Raw(bytes) / Raw(page_size)};
}
constexpr Pages& operator+=(Pages& a, Pages b) {
  return a = Pages{Raw(a) + Raw(b)};
}

// Of an Address or Bytes. `unit` is a power of two.
template <typename Value>
constexpr Value RoundDown(Value value, Bytes unit) {
  return Value{Raw(value) & ~(Raw(unit) - 1)};
}
template <typename Value>
constexpr Value RoundUp(Value value, Bytes unit) {
  return RoundDown(value + (unit - Bytes{1}), unit);
}
constexpr bool IsAligned(Address address, Bytes unit) {
  return (Raw(address) & (Raw(unit) - 1)) == 0;
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BASE_UNITS_H_
