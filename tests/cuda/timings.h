#ifndef BFC_TESTS_CUDA_TIMINGS_H_
#define BFC_TESTS_CUDA_TIMINGS_H_

namespace bfc::internal::cuda {

// Prints how long bfc, cuMemAlloc and cuMemAllocAsync take over the same
// requests on device 0. Throws if one of them fails.
void PrintTimings();

}  // namespace bfc::internal::cuda

#endif  // BFC_TESTS_CUDA_TIMINGS_H_
