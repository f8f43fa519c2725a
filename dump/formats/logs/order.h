// The order in which records are written.
#ifndef BFC_DUMP_FORMATS_LOGS_ORDER_H_
#define BFC_DUMP_FORMATS_LOGS_ORDER_H_

#include <compare>
#include <cstdint>
#include <optional>

#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

// The parts of one failure's text, first to last.
enum class Stage : uint8_t {
  kHeader,
  kName,
  kBins,
  kBinFor,
  kList,
  kSizes,
  kSum,
  kTotals,
  kStatistics,
  kPicture,
  kLateHeader,
  kLogged,
  kTraceback,
  kRaised,
};

struct Place {
  Stage stage = Stage::kHeader;
  uint64_t row = 0;  // In the tables of bins and of sizes.

  auto operator<=>(const Place&) const = default;
};

// Empty for a record that can come at any time.
std::optional<Place> PlaceOf(const Record& record);

// Whether more speaks for the records being listed newest first than against.
bool IsNewestFirst(const Log& log);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_ORDER_H_
