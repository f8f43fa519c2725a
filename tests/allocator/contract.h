// What every allocator must do, whatever its backing, policy and growth.
//
//   INSTANTIATE_TEST_SUITE_P(Mine, AllocatorContract,
//                            testing::ValuesIn(ContractCases("backing=cuda")),
//                            ContractCaseName);
#ifndef BFC_TESTS_ALLOCATOR_CONTRACT_H_
#define BFC_TESTS_ALLOCATOR_CONTRACT_H_

#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "allocator/allocator.h"
#include "gtest/gtest.h"

namespace bfc::test {

inline constexpr size_t kContractLimit = 40 << 20;

using BackingFactory = std::function<std::unique_ptr<Backing>()>;

struct ContractCase {
  std::string name;
  std::string options;
  BackingFactory new_backing;  // If empty, `options` name the backing.
};

// Every valid policy and growth, each with `options` added.
std::vector<ContractCase> ContractCases(const std::string& options,
                                        const BackingFactory& new_backing = {},
                                        bool paged = true);
std::string ContractCaseName(const testing::TestParamInfo<ContractCase>& info);
void PrintTo(const ContractCase& contract_case, std::ostream* out);

class AllocatorContract : public testing::TestWithParam<ContractCase> {
 protected:
  void SetUp() override;
  void TearDown() override;

  // The smallest chunk.
  uint64_t Granule() const {
    return allocator_->options().policy == Policy::kPyTorch ? 512 : 256;
  }

  std::unique_ptr<Allocator> allocator_;
};

}  // namespace bfc::test

#endif  // BFC_TESTS_ALLOCATOR_CONTRACT_H_
