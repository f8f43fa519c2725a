// Who holds memory, for a person.
#ifndef BFC_CLI_HOLDERS_TEXT_H_
#define BFC_CLI_HOLDERS_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dump/analysis/holders.h"

namespace bfc::cli {

enum class Grouping : uint8_t { kLine, kModule, kOperator, kKind, kSize };

// What the user asked to see.
struct HolderView {
  std::optional<Grouping> by;  // If empty, what the file tells best.
  std::optional<size_t> top;   // Rows in each table or list.
};

// `unit` is "chunk" or "buffer".
std::string HoldersText(const Holders& holders, std::string_view unit,
                        const HolderView& view = {});

// For a table's cell.
std::string OperatorLabel(std::string_view name);

}  // namespace bfc::cli

#endif  // BFC_CLI_HOLDERS_TEXT_H_
