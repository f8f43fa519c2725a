#include "allocator/backing/address_set.h"

#include <cstddef>
#include <cstdint>
#include <optional>

namespace bfc::internal {

AddressRun AddressSet::Add(AddressRun run) {
  if (auto below = begin_by_end_.extract(run.begin)) run.begin = below.mapped();
  const auto above = begin_by_end_.upper_bound(run.end);
  if (above != begin_by_end_.end() && above->second == run.end) {
    run.end = above->first;
  }
  begin_by_end_[run.end] = run.begin;
  return run;
}

void AddressSet::Remove(AddressRun run) {
  const auto whole = begin_by_end_.lower_bound(run.end);
  if (whole->second < run.begin) begin_by_end_[run.begin] = whole->second;
  if (whole->first == run.end) {
    begin_by_end_.erase(whole);
  } else {
    whole->second = run.end;
  }
}

std::optional<uintptr_t> AddressSet::FirstFit(size_t bytes) const {
  for (const auto& [end, begin] : begin_by_end_) {
    if (end - begin >= bytes) return begin;
  }
  return std::nullopt;
}

}  // namespace bfc::internal
