#include "tests/allocator/contract.h"

#include <vector>

#include "allocator/backing/buffer_backing.h"
#include "gtest/gtest.h"

namespace bfc::test {
namespace {

std::unique_ptr<Backing> NewOddlyAlignedBuffer() {
  static std::vector<char> storage(kContractLimit + 512);
  return NewBufferBacking(storage.data() + 3, storage.size() - 3);
}

INSTANTIATE_TEST_SUITE_P(Simulated, AllocatorContract,
                         testing::ValuesIn(ContractCases("backing=simulated")),
                         ContractCaseName);
INSTANTIATE_TEST_SUITE_P(Host, AllocatorContract,
                         testing::ValuesIn(ContractCases("backing=host")),
                         ContractCaseName);
INSTANTIATE_TEST_SUITE_P(Buffer, AllocatorContract,
                         testing::ValuesIn(ContractCases("",
                                                         NewOddlyAlignedBuffer,
                                                         /*paged=*/false)),
                         ContractCaseName);

}  // namespace
}  // namespace bfc::test
