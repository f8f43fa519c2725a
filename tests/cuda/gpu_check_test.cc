// Linked into the GPU check, this fails any case that breaks a rule of the
// stand-in driver. The race's control must break one.
#include <string>
#include <string_view>

#include "gtest/gtest.h"
#include "tests/cuda/stand_in/controls.h"

namespace {

class RuleKeeper : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    const std::string violations = stand_in_take_violations();
    const bool control = std::string_view(test.name()).starts_with("Control");
    EXPECT_EQ(violations.empty(), !control) << violations;
    EXPECT_EQ(stand_in_used_bytes(), 0);
  }
};

// Appended after gtest's own listeners, so that they see what it finds.
class AddRuleKeeper : public testing::Environment {
  void SetUp() override {
    testing::UnitTest::GetInstance()->listeners().Append(new RuleKeeper);
  }
};

[[maybe_unused]] const testing::Environment* const kEnvironment =
    testing::AddGlobalTestEnvironment(new AddRuleKeeper);

}  // namespace
