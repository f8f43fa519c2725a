#ifndef BFC_TESTS_LOGS_READ_TEXT_H_
#define BFC_TESTS_LOGS_READ_TEXT_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/log.h"
#include "dump/formats/parts/check_state.h"
#include "dump/formats/parts/input.h"
#include "dump/model/contents.h"
#include "gtest/gtest.h"

namespace bfc::testing {

inline Contents ReadText(std::string text) {
  Input input = Input::FromMemory(std::move(text));
  absl::StatusOr<Contents> contents = ReadLog(input);
  EXPECT_TRUE(contents.ok()) << contents.status();
  if (!contents.ok()) return {};
  for (const State& state : contents->states) {
    EXPECT_TRUE(CheckState(state).ok()) << CheckState(state);
  }
  return *std::move(contents);
}

}  // namespace bfc::testing

#endif  // BFC_TESTS_LOGS_READ_TEXT_H_
