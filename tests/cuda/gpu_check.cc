// The check to run on a real GPU: the contract suite, a race between two
// streams, and timings. It needs only the driver, and uses device 0.
#include <cstdio>
#include <exception>

#include "gtest/gtest.h"
#include "tests/allocator/contract.h"
#include "tests/cuda/gpu.h"
#include "tests/cuda/timings.h"

namespace bfc::test {

INSTANTIATE_TEST_SUITE_P(Cuda, AllocatorContract,
                         testing::ValuesIn(ContractCases("backing=cuda")),
                         ContractCaseName);

}  // namespace bfc::test

int main(int argc, char** argv) try {
  testing::InitGoogleTest(&argc, argv);
  // Held throughout, or every test would wait for a new context.
  const bfc::internal::cuda::Gpu gpu;
  const int status = RUN_ALL_TESTS();
  bfc::internal::cuda::PrintTimings();
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_check: %s\n", error.what());
  return 2;
}
