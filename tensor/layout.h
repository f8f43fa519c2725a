// The order of a tensor's elements in memory, named by a oneDNN format tag.
#ifndef BFC_TENSOR_LAYOUT_H_
#define BFC_TENSOR_LAYOUT_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"

namespace bfc {

// Tags that place elements alike are equal: nchw, oihw and abcd are one layout.
class Layout {
 public:
  static constexpr size_t kMaxRank = 12;

  // `size` consecutive indices of one dimension.
  struct Block {
    size_t dimension = 0;
    int64_t size = 0;

    bool operator==(const Block&) const = default;
    template <typename H>
    friend H AbslHashValue(H hash, const Block& block) {
      return H::combine(std::move(hash), block.dimension, block.size);
    }
  };

  // Takes tags such as "nhwc", "nChw8c", "gOIhw4i16o4i" and "aBcd16b"; "" for a
  // scalar; and "any", which leaves the choice open and so has no size.
  static absl::StatusOr<Layout> Parse(std::string_view tag);

  const std::string& tag() const { return tag_; }
  bool is_any() const { return tag_ == "any"; }
  bool is_blocked() const { return !blocks_.empty(); }
  size_t rank() const { return order_.size(); }
  // The logical dimensions, outermost first. For nhwc: 0, 2, 3, 1.
  std::span<const uint8_t> order() const { return order_; }
  // What lies inside all of those, outermost first. For nChw8c: {1, 8}.
  std::span<const Block> blocks() const { return blocks_; }

  bool operator==(const Layout& other) const {
    return is_any() == other.is_any() && order_ == other.order_ &&
           blocks_ == other.blocks_;
  }
  template <typename H>
  friend H AbslHashValue(H hash, const Layout& layout) {
    return H::combine(std::move(hash), layout.order_, layout.blocks_);
  }

 private:
  explicit Layout(std::string_view tag) : tag_(tag) {}

  std::string tag_;
  absl::InlinedVector<uint8_t, kMaxRank> order_;
  absl::InlinedVector<Block, 2> blocks_;
};

}  // namespace bfc

#endif  // BFC_TENSOR_LAYOUT_H_
