// A memory barrier on every core that runs a thread of this process.
#ifndef BFC_ALLOCATOR_PLATFORM_BARRIER_H_
#define BFC_ALLOCATOR_PLATFORM_BARRIER_H_

namespace bfc::internal {

// False if the kernel has none, or has refused one since.
bool CanFenceAllCores();
// Works even if the kernel refuses, but then takes 10 ms.
void FenceAllCores();

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_PLATFORM_BARRIER_H_
