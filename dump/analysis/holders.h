// Who holds memory.
#ifndef BFC_DUMP_ANALYSIS_HOLDERS_H_
#define BFC_DUMP_ANALYSIS_HOLDERS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace bfc {

struct OperatorHolding {
  std::string name;  // Empty for buffers with no operator.
  uint64_t count = 0;
  uint64_t bytes = 0;
};

struct SizeHolding {
  uint64_t size = 0;
  uint64_t count = 0;

  uint64_t bytes() const { return size * count; }
};

// Both lists are whole, with the most bytes first.
struct Holders {
  std::vector<OperatorHolding> by_operator;
  std::vector<SizeHolding> by_size;
};

// Adds up buffers or chunks, whose operators are indices into `names`.
class HolderTally {
 public:
  explicit HolderTally(const std::vector<std::string>& names)
      : names_(names), operators_(names.size()) {}

  void Add(uint32_t name, uint64_t bytes);
  Holders Ranked() const;

 private:
  const std::vector<std::string>& names_;
  std::vector<OperatorHolding> operators_;
  absl::flat_hash_map<uint64_t, uint64_t> count_of_size_;
};

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_HOLDERS_H_
