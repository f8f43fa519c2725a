// A tensor's shape, layout and type: all that is needed to size a buffer and to
// find an element in it. It owns no buffer.
#ifndef BFC_TENSOR_MEMORY_DESCRIPTOR_H_
#define BFC_TENSOR_MEMORY_DESCRIPTOR_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "absl/status/statusor.h"
#include "tensor/element_type.h"
#include "tensor/layout.h"

namespace bfc {

// A shape, or an index into one.
using Dimensions = absl::InlinedVector<int64_t, 6>;

// A stored value is the real value times its scale.
struct Quantization {
  // Bit d gives each index of dimension d its own scale; 0 means one scale.
  uint32_t mask = 0;
  // Row-major over the masked dimensions.
  std::vector<float> scales;

  bool operator==(const Quantization&) const = default;
};

// An immutable value. Every size and offset of one that exists fits in int64_t.
class MemoryDescriptor {
 public:
  // Whose memory it describes: the surrounding program's, or the runtime's.
  enum class Kind : uint8_t { kHeap, kNative };
  // The plain layout that the surrounding model uses.
  enum class HeapFormat : uint8_t { kNchw, kNhwc };

  // `shape` is in logical order (N, C, H, W) whatever the layout, which is a
  // tag for Layout::Parse().
  static absl::StatusOr<MemoryDescriptor> Heap(
      Dimensions shape, std::string_view layout,
      ElementType type = ElementType::kF32);
  static absl::StatusOr<MemoryDescriptor> Native(
      Dimensions shape, std::string_view layout,
      ElementType type = ElementType::kF32);

  // Copies that differ in one respect.
  absl::StatusOr<MemoryDescriptor> WithLayout(std::string_view layout) const;
  absl::StatusOr<MemoryDescriptor> WithQuantization(
      Quantization quantization) const;
  MemoryDescriptor WithHeapFormat(HeapFormat format) const;
  MemoryDescriptor ToNative() const;
  // A copy without the quantization and the heap format.
  MemoryDescriptor CloneFormat() const;

  Kind kind() const { return kind_; }
  const Dimensions& shape() const { return shape_; }
  const Layout& layout() const { return layout_; }
  ElementType type() const { return type_; }
  std::optional<HeapFormat> heap_format() const { return heap_format_; }
  const std::optional<Quantization>& quantization() const {
    return quantization_;
  }

  // N, H, W, C if the layout is nhwc; otherwise shape().
  Dimensions heap_shape() const;
  // Each dimension rounded up to whole blocks.
  const Dimensions& padded_shape() const { return padded_shape_; }
  // Elements without padding.
  int64_t element_count() const;
  // Elements with padding; 0 while the layout is "any".
  int64_t real_size() const { return real_size_; }
  size_t size_bytes() const { return real_size_ * BytesPerElement(type_); }

  // Elements between one index of each dimension and the next or, if it is
  // blocked, between one block and the next.
  const Dimensions& strides() const { return strides_; }
  // In elements. Fails if `index` is outside shape().
  absl::StatusOr<int64_t> OffsetOf(const Dimensions& index) const;

  // Such as "native f32[1,3,224,224] nChw8c".
  std::string ToString() const;
  friend std::ostream& operator<<(std::ostream& out,
                                  const MemoryDescriptor& descriptor);
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const MemoryDescriptor& descriptor) {
    sink.Append(descriptor.ToString());
  }

  // Kind, shape, layout and type count; so d.CloneFormat() == d.
  bool operator==(const MemoryDescriptor& other) const {
    return kind_ == other.kind_ && shape_ == other.shape_ &&
           layout_ == other.layout_ && type_ == other.type_;
  }
  template <typename H>
  friend H AbslHashValue(H hash, const MemoryDescriptor& descriptor) {
    return H::combine(std::move(hash), descriptor.kind_, descriptor.shape_,
                      descriptor.layout_, descriptor.type_);
  }

 private:
  MemoryDescriptor(Kind kind, Dimensions shape, Layout layout,
                   ElementType type);
  static absl::StatusOr<MemoryDescriptor> Create(Kind kind, Dimensions shape,
                                                 std::string_view layout,
                                                 ElementType type);
  // Fills in the padded shape, strides and real size. False on overflow.
  bool Measure();

  Kind kind_;
  Dimensions shape_;
  Layout layout_;
  ElementType type_;
  std::optional<HeapFormat> heap_format_;
  std::optional<Quantization> quantization_;

  Dimensions padded_shape_;
  Dimensions strides_;
  int64_t real_size_ = 0;
};

namespace internal {
// An element's offset is the sum of this over its dimensions.
int64_t OffsetAlong(const MemoryDescriptor& descriptor, size_t dimension,
                    int64_t index);
}  // namespace internal
}  // namespace bfc

template <>
struct std::hash<bfc::MemoryDescriptor> {
  size_t operator()(const bfc::MemoryDescriptor& descriptor) const {
    return absl::HashOf(descriptor);
  }
};

#endif  // BFC_TENSOR_MEMORY_DESCRIPTOR_H_
