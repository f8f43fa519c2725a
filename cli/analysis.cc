#include "cli/analysis.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "allocator/state/figures.h"

namespace bfc::cli {
namespace {

double AtLeast(const std::optional<ByteRange>& figure) {
  return static_cast<double>(figure.value_or(ByteRange{}).low);
}

template <typename T, typename Badness>
std::vector<const T*> SortedBy(const std::vector<T>& items, Badness badness) {
  std::vector<const T*> sorted;
  sorted.reserve(items.size());
  for (const T& item : items) sorted.push_back(&item);
  std::ranges::stable_sort(sorted, std::ranges::greater(), badness);
  return sorted;
}

}  // namespace

std::vector<const Report*> WorstFirst(const std::vector<Report>& reports) {
  const bool all_have_limits =
      std::ranges::all_of(reports, [](const Report& report) {
        return AtLeast(report.explanation.figures.limit_bytes) > 0;
      });
  return SortedBy(reports, [all_have_limits](const Report* report) {
    const Figures& figures = report->explanation.figures;
    const double need =
        AtLeast(figures.bytes_in_use) + AtLeast(figures.failed_request_bytes);
    return std::tuple(
        figures.failed_request_bytes.has_value(),
        all_have_limits ? need / AtLeast(figures.limit_bytes) : need);
  });
}

std::vector<const Trace*> WorstFirst(const std::vector<Trace>& traces) {
  return SortedBy(traces, [](const Trace* trace) {
    return trace->history.frees_unknown ? 0 : trace->explanation.peak.bytes;
  });
}

}  // namespace bfc::cli
