#ifndef BFC_ALLOCATOR_PLATFORM_MEMCHECK_H_
#define BFC_ALLOCATOR_PLATFORM_MEMCHECK_H_

#include <array>
#include <cstdint>

namespace bfc::internal {

// What a program may tell Valgrind's memcheck. The numbers and the
// instructions, which do nothing on a real processor, are its ABI.
enum class Memcheck : uintptr_t {
  kAllocated = 0x1301,   // Address, size, size of the guards, whether defined.
  kFreed = 0x1302,       // Address, size of the guards.
  kResized = 0x130b,     // Address, old size, new size, size of the guards.
  kForbid = 0x4d430000,  // Address and size, as for the next.
  kAllow = 0x4d430002,
};

// 0 unless memcheck has heard.
inline uintptr_t Tell(Memcheck request, uintptr_t first = 0,
                      uintptr_t second = 0, uintptr_t third = 0,
                      uintptr_t fourth = 0) {
  const std::array<uintptr_t, 6> words = {static_cast<uintptr_t>(request),
                                          first, second, third, fourth};
  uintptr_t result = 0;
#if defined(__x86_64__)
  asm volatile(
      "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; "
      "xchgq %%rbx, %%rbx"
      : "+d"(result)
      : "a"(words.data())
      : "cc", "memory");
#elif defined(__aarch64__)
  asm volatile(
      "mov x3, %0; mov x4, %1; "
      "ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, "
      "#61; "
      "orr x10, x10, x10; mov %0, x3"
      : "+r"(result)
      : "r"(words.data())
      : "cc", "memory", "x3", "x4");
#endif
  return result;
}

inline bool UnderMemcheck() { return Tell(Memcheck::kAllow) != 0; }

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_MEMCHECK_H_
