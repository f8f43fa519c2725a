#ifndef BFC_DUMP_FORMATS_PARTS_PER_ALLOCATOR_H_
#define BFC_DUMP_FORMATS_PARTS_PER_ALLOCATOR_H_

#include <deque>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "dump/formats/parts/limits.h"

namespace bfc {

// A T for each allocator that a file names, in order of first appearance.
template <typename T>
class PerAllocator {
 public:
  // Makes one if need be. Null past kAllocatorLimit.
  T* Find(std::string_view name) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) {
      return known->second;
    }
    if (entries_.size() == kAllocatorLimit.most) return nullptr;
    auto& entry = entries_.emplace_back(name, T());
    return by_name_[entry.first] = &entry.second;
  }

  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }

 private:
  std::deque<std::pair<std::string, T>> entries_;
  absl::flat_hash_map<std::string_view, T*> by_name_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_PER_ALLOCATOR_H_
