#include "tensor/memory_descriptor.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ostream>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace bfc {
namespace {

bool MultiplyOverflows(int64_t& product, int64_t factor) {
  return __builtin_mul_overflow(product, factor, &product);
}

template <typename... Reason>
absl::Status Invalid(const MemoryDescriptor& descriptor,
                     const Reason&... reason) {
  return absl::InvalidArgumentError(absl::StrCat(descriptor, ": ", reason...));
}

}  // namespace

MemoryDescriptor::MemoryDescriptor(Kind kind, Dimensions shape, Layout layout,
                                   ElementType type)
    : kind_(kind),
      shape_(std::move(shape)),
      layout_(std::move(layout)),
      type_(type),
      padded_shape_(shape_),
      strides_(shape_.size()) {}

absl::StatusOr<MemoryDescriptor> MemoryDescriptor::Heap(Dimensions shape,
                                                        std::string_view layout,
                                                        ElementType type) {
  return Create(Kind::kHeap, std::move(shape), layout, type);
}

absl::StatusOr<MemoryDescriptor> MemoryDescriptor::Native(
    Dimensions shape, std::string_view layout, ElementType type) {
  return Create(Kind::kNative, std::move(shape), layout, type);
}

absl::StatusOr<MemoryDescriptor> MemoryDescriptor::Create(
    Kind kind, Dimensions shape, std::string_view layout, ElementType type) {
  absl::StatusOr<Layout> parsed = Layout::Parse(layout);
  if (!parsed.ok()) return parsed.status();
  MemoryDescriptor result(kind, std::move(shape), *std::move(parsed), type);

  const size_t rank = result.shape_.size();
  if (rank > Layout::kMaxRank) {
    return Invalid(result, "more than ", Layout::kMaxRank, " dimensions");
  }
  if (!result.layout_.is_any() && rank != result.layout_.rank()) {
    return Invalid(result, "the shape has ", rank, " dimensions, the layout ",
                   result.layout_.rank());
  }
  if (std::ranges::any_of(result.shape_, [](int64_t n) { return n < 0; })) {
    return Invalid(result, "a dimension is negative");
  }
  if (!result.Measure()) {
    return Invalid(result, "its size in bytes overflows 63 bits");
  }
  return result;
}

bool MemoryDescriptor::Measure() {
  Dimensions block_sizes(shape_.size(), 1);
  int64_t stride = 1;
  for (const Layout::Block& block : layout_.blocks()) {
    if (MultiplyOverflows(stride, block.size)) return false;
    block_sizes[block.dimension] *= block.size;
  }
  // An empty dimension counts as one block, so that it hides no overflow.
  for (size_t position = shape_.size(); position-- > 0;) {
    const size_t d = layout_.is_any() ? position : layout_.order()[position];
    const int64_t blocks =
        shape_[d] / block_sizes[d] + (shape_[d] % block_sizes[d] != 0);
    strides_[d] = layout_.is_any() ? 0 : stride;
    if (MultiplyOverflows(stride, std::max<int64_t>(blocks, 1))) return false;
    padded_shape_[d] = blocks * block_sizes[d];
  }
  real_size_ = layout_.is_any() || element_count() == 0 ? 0 : stride;
  return !MultiplyOverflows(stride, BytesPerElement(type_));
}

absl::StatusOr<MemoryDescriptor> MemoryDescriptor::WithLayout(
    std::string_view layout) const {
  absl::StatusOr<MemoryDescriptor> result =
      Create(kind_, shape_, layout, type_);
  if (result.ok()) {
    result->heap_format_ = heap_format_;
    result->quantization_ = quantization_;
  }
  return result;
}

absl::StatusOr<MemoryDescriptor> MemoryDescriptor::WithQuantization(
    Quantization quantization) const {
  if (quantization.mask >> shape_.size() != 0) {
    return Invalid(*this, "mask ", quantization.mask,
                   " names a dimension that the shape lacks");
  }
  size_t needed = 1;
  for (size_t d = 0; d < shape_.size(); ++d) {
    if (quantization.mask >> d & 1) needed *= shape_[d];
  }
  if (quantization.scales.size() != needed) {
    return Invalid(*this, "mask ", quantization.mask, " needs ", needed,
                   " scales, not ", quantization.scales.size());
  }
  for (const float scale : quantization.scales) {
    if (!std::isnormal(scale)) {
      return Invalid(*this, "scale ", scale, " has no usable inverse");
    }
  }
  MemoryDescriptor result = *this;
  result.quantization_ = std::move(quantization);
  return result;
}

MemoryDescriptor MemoryDescriptor::WithHeapFormat(HeapFormat format) const {
  MemoryDescriptor result = *this;
  result.heap_format_ = format;
  return result;
}

MemoryDescriptor MemoryDescriptor::ToNative() const {
  MemoryDescriptor result = *this;
  result.kind_ = Kind::kNative;
  return result;
}

MemoryDescriptor MemoryDescriptor::CloneFormat() const {
  MemoryDescriptor result = *this;
  result.heap_format_.reset();
  result.quantization_.reset();
  return result;
}

Dimensions MemoryDescriptor::heap_shape() const {
  if (layout_ != *Layout::Parse("nhwc")) return shape_;
  return {shape_[0], shape_[2], shape_[3], shape_[1]};
}

int64_t MemoryDescriptor::element_count() const {
  return std::accumulate(shape_.begin(), shape_.end(), int64_t{1},
                         std::multiplies<>());
}

absl::StatusOr<int64_t> MemoryDescriptor::OffsetOf(
    const Dimensions& index) const {
  if (layout_.is_any()) return Invalid(*this, "no layout has been chosen");
  const auto inside = [](int64_t i, int64_t n) { return 0 <= i && i < n; };
  if (!std::ranges::equal(index, shape_, inside)) {
    return absl::OutOfRangeError(absl::StrCat(*this, " has no element [",
                                              absl::StrJoin(index, ","), "]"));
  }
  int64_t offset = 0;
  for (size_t d = 0; d < index.size(); ++d) {
    offset += internal::OffsetAlong(*this, d, index[d]);
  }
  return offset;
}

std::string MemoryDescriptor::ToString() const {
  std::string text =
      absl::StrFormat("%s %s[%s]", kind_ == Kind::kHeap ? "heap" : "native",
                      ElementTypeName(type_), absl::StrJoin(shape_, ","));
  if (!layout_.tag().empty()) absl::StrAppend(&text, " ", layout_.tag());
  if (heap_format_) {
    absl::StrAppend(&text, " heap_format=",
                    heap_format_ == HeapFormat::kNchw ? "nchw" : "nhwc");
  }
  if (quantization_) {
    constexpr size_t kMostScalesShown = 4;
    const std::span<const float> scales = quantization_->scales;
    const size_t shown = std::min(scales.size(), kMostScalesShown);
    absl::StrAppendFormat(&text, " mask=%d scales=[%s%s]", quantization_->mask,
                          absl::StrJoin(scales.first(shown), ","),
                          shown < scales.size() ? ",..." : "");
  }
  return text;
}

std::ostream& operator<<(std::ostream& out,
                         const MemoryDescriptor& descriptor) {
  return out << descriptor.ToString();
}

int64_t internal::OffsetAlong(const MemoryDescriptor& descriptor,
                              size_t dimension, int64_t index) {
  const std::span<const Layout::Block> blocks = descriptor.layout().blocks();
  int64_t offset = 0;
  int64_t stride = 1;
  for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
    if (block->dimension == dimension) {
      offset += index % block->size * stride;
      index /= block->size;
    }
    stride *= block->size;
  }
  return offset + index * descriptor.strides()[dimension];
}

}  // namespace bfc
