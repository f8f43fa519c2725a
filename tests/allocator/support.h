// Shorthands for tests of the allocator, and an audit of its invariants.
#ifndef BFC_TESTS_ALLOCATOR_SUPPORT_H_
#define BFC_TESTS_ALLOCATOR_SUPPORT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "allocator/allocator.h"

namespace bfc::test {

constexpr uint64_t KiB(uint64_t count) { return count << 10; }
constexpr uint64_t MiB(uint64_t count) { return count << 20; }
constexpr uint64_t GiB(uint64_t count) { return count << 30; }

inline uintptr_t Address(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// These throw, which fails the test, if the call does. The backing is simulated
// unless `options` or `hooks` say otherwise.
std::unique_ptr<Allocator> MustCreate(std::string_view options,
                                      Hooks hooks = {});
void* MustAllocate(Allocator& allocator, const Request& request);
void* MustAllocate(Allocator& allocator, size_t bytes, size_t alignment = 0);
void MustFree(Allocator& allocator, void* pointer);

// The first invariant that is broken, or "". The second also compares with the
// statistics, so no other thread may be running.
std::string Audit(const State& state);
std::string Audit(const Allocator& allocator);

}  // namespace bfc::test

#endif  // BFC_TESTS_ALLOCATOR_SUPPORT_H_
