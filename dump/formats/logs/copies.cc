#include "dump/formats/logs/copies.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {
namespace {

constexpr size_t kMostCopies = 4;

bool IsCopy(const Log& log, const Record& a, const Record& b) {
  return a.digest == b.digest && !AreRanks(log, a.process, b.process) &&
         (a.thread == b.thread || a.thread == 0 || b.thread == 0);
}

std::vector<uint32_t> RunsOf(const Log& log) {
  std::vector<uint32_t> runs;
  const Record* previous = nullptr;
  for (const Record& record : log.records) {
    if (previous == nullptr || !IsCopy(log, *previous, record)) {
      runs.push_back(0);
    }
    ++runs.back();
    previous = &record;
  }
  return runs;
}

size_t CopiesOfEach(const std::vector<uint32_t>& runs) {
  for (size_t copies = 2; copies <= kMostCopies; ++copies) {
    size_t exact = 0;
    size_t multiples = 0;
    for (const uint32_t run : runs) {
      exact += run == copies;
      multiples += run % copies == 0;
    }
    // Not all: an entry of several lines is copied whole.
    if (exact > 0 && multiples >= 2 && multiples * 2 >= runs.size()) {
      return copies;
    }
  }
  return 1;
}

}  // namespace

bool AreRanks(const Log& log, uint32_t a, uint32_t b) {
  if (a == b) return false;
  const auto without_digits = [](std::string label) {
    std::erase_if(label, absl::ascii_isdigit);
    return label;
  };
  return without_digits(log.processes[a]) == without_digits(log.processes[b]);
}

void DropCopies(Log& log) {
  const std::vector<uint32_t> runs = RunsOf(log);
  const size_t copies = CopiesOfEach(runs);
  if (copies == 1) return;
  size_t kept = 0;
  size_t start = 0;
  for (const uint32_t run : runs) {
    for (size_t i = start; i < start + run; i += copies, ++kept) {
      if (kept != i) log.records[kept] = std::move(log.records[i]);
    }
    start += run;
  }
  log.records.erase(log.records.begin() + kept, log.records.end());
}

}  // namespace bfc::internal::logs
