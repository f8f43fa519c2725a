#ifndef BFC_TESTS_CUDA_STAND_IN_KERNELS_H_
#define BFC_TESTS_CUDA_STAND_IN_KERNELS_H_

#include <vector>

#include "tests/cuda/stand_in/streams.h"

namespace bfc::internal::cuda::stand_in {

// `name` is mangled, and must last. Thread-safe.
void RegisterKernel(const void* kernel, const char* name);

// The first byte behind each device pointer that a kernel is passed, as far as
// its name tells: parameters that are pointers, and the std::array of pointers
// in which PyTorch passes an output and then the inputs. Pointers inside other
// structures are not seen. Thread-safe.
std::vector<Access> AccessesOfLaunch(const void* kernel, void** arguments);

}  // namespace bfc::internal::cuda::stand_in

#endif  // BFC_TESTS_CUDA_STAND_IN_KERNELS_H_
