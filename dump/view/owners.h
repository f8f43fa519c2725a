// What buffers or chunks have in common, listed once for the page.
#ifndef BFC_DUMP_VIEW_OWNERS_H_
#define BFC_DUMP_VIEW_OWNERS_H_

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/state/provenance.h"

namespace bfc::view {

struct Owner {
  uint32_t name = 0;  // Of the operator.
  Provenance provenance;
};

class Owners {
 public:
  // Index 0 is for what has no name and no stack.
  Owners() { IndexOf({}); }

  uint32_t IndexOf(const Owner& owner) {
    const auto [stack, kind, leaked] = owner.provenance;
    const auto [entry, is_new] =
        indices_.try_emplace({owner.name, stack, kind, leaked}, list_.size());
    if (is_new) list_.push_back(owner);
    return entry->second;
  }

  const std::vector<Owner>& list() const { return list_; }

 private:
  std::vector<Owner> list_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, TensorKind, bool>,
                      uint32_t>
      indices_;
};

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_OWNERS_H_
