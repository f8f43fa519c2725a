#include "dump/analysis/holders.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace bfc {

void HolderTally::Add(uint32_t name, uint64_t bytes) {
  ++operators_[name].count;
  operators_[name].bytes += bytes;
  ++count_of_size_[bytes];
}

Holders HolderTally::Ranked() const {
  Holders holders;
  for (size_t name = 0; name < operators_.size(); ++name) {
    const OperatorHolding& held = operators_[name];
    if (held.count == 0) continue;
    holders.by_operator.push_back({names_[name], held.count, held.bytes});
  }
  std::ranges::stable_sort(holders.by_operator, std::ranges::greater(),
                           &OperatorHolding::bytes);
  for (const auto& [size, count] : count_of_size_) {
    holders.by_size.push_back({size, count});
  }
  std::ranges::sort(holders.by_size, std::ranges::greater(),
                    [](const SizeHolding& held) {
                      return std::pair(held.bytes(), held.size);
                    });
  return holders;
}

}  // namespace bfc
