#ifndef BFC_DUMP_FORMATS_PARTS_NAME_TABLE_H_
#define BFC_DUMP_FORMATS_PARTS_NAME_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace bfc {

// Builds the `names` of a State or a History: each name once, "" first.
class NameTable {
 public:
  uint32_t Intern(std::string_view name) {
    if (name.empty()) return 0;
    const auto [entry, added] = indices_.try_emplace(name, names_.size());
    if (added) names_.emplace_back(name);
    return entry->second;
  }

  const std::string& operator[](uint32_t index) const { return names_[index]; }
  std::vector<std::string> Take() && { return std::move(names_); }

 private:
  std::vector<std::string> names_ = {""};
  absl::flat_hash_map<std::string, uint32_t> indices_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_NAME_TABLE_H_
