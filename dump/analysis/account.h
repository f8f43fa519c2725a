// Where the memory of a whole device is.
#ifndef BFC_DUMP_ANALYSIS_ACCOUNT_H_
#define BFC_DUMP_ANALYSIS_ACCOUNT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"

namespace bfc {

struct Account {
  enum class Part : uint8_t {
    kTensors,
    kPadding,
    kIdle,
    kPending,
    kGraphPools,
    kPool,  // Tensors and idle memory that the file does not tell apart.
    kOwnOutside,
    kOtherProcess,
    kOutside,  // The file does not say whose.
    kFree,     // On the device, or within the limit.
    kUnexplained,
  };

  struct Row {
    Part part = Part::kTensors;
    std::string label;
    ByteRange bytes;
    // In tenths of a percent of the whole. Either no row has one, or all have
    // and they add up to 1000.
    std::optional<int> permille;
    std::string detail;
  };

  std::string title;
  std::optional<ByteRange> whole;
  std::vector<Row> rows;  // No two overlap. Empty if the file has no figures.
  // Such as that the file's figures disagree with each other.
  std::vector<std::string> remarks;
};

// Requires `figures` to be FiguresOf(state).
Account AccountFor(const State& state, const Figures& figures);

// The name in JSON, such as "other_process".
std::string_view PartName(Account::Part part);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_ACCOUNT_H_
