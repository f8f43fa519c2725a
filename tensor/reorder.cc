#include "tensor/reorder.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tensor/element_conversion.h"

namespace bfc {
namespace {

// The most elements of the innermost loop whose offsets are tabled at once.
constexpr int64_t kRunLength = 512;

// A place in one tensor: its element, and that element's scale.
struct Position {
  int64_t element = 0;
  int64_t scale = 0;

  Position operator+(Position other) const {
    return {element + other.element, scale + other.scale};
  }
};

// Finds the elements and scales of the source, or of the destination.
class Side {
 public:
  explicit Side(const MemoryDescriptor& descriptor)
      : descriptor_(descriptor), scale_strides_(descriptor.shape().size()) {
    if (!descriptor.quantization()) return;
    scales_ = descriptor.quantization()->scales.data();
    int64_t stride = 1;
    for (size_t d = scale_strides_.size(); d-- > 0;) {
      if ((descriptor.quantization()->mask >> d & 1) == 0) continue;
      scale_strides_[d] = stride;
      stride *= descriptor.shape()[d];
    }
  }

  ElementType type() const { return descriptor_.type(); }

  Position Along(size_t dimension, int64_t index) const {
    return {internal::OffsetAlong(descriptor_, dimension, index),
            index * scale_strides_[dimension]};
  }

  // Makes indices [begin, end) of `dimension` the current run.
  void SetRun(size_t dimension, int64_t begin, int64_t end) {
    run_length_ = end - begin;
    for (int64_t i = begin; i < end; ++i) {
      const Position position = Along(dimension, i);
      run_elements_[i - begin] = position.element;
      run_scales_[i - begin] = position.scale;
    }
  }
  // Offsets from the position that the other dimensions give.
  std::span<const int64_t> run() const {
    return std::span(run_elements_).first(run_length_);
  }
  float ScaleInRun(Position base, size_t i) const {
    return scales_[base.scale + run_scales_[i]];
  }
  size_t ByteOffset(Position position) const {
    return position.element * BytesPerElement(type());
  }

 private:
  static constexpr float kNoScale = 1;

  const MemoryDescriptor& descriptor_;
  const float* scales_ = &kNoScale;
  Dimensions scale_strides_;
  // A scalar is a run of one.
  size_t run_length_ = 1;
  std::array<int64_t, kRunLength> run_elements_{};
  std::array<int64_t, kRunLength> run_scales_{};
};

// Copies every logical element, a run along one dimension at a time.
class Copier {
 public:
  Copier(const MemoryDescriptor& from, const std::byte* source,
         const MemoryDescriptor& to, std::byte* destination)
      : shape_(from.shape()),
        from_(from),
        to_(to),
        source_(source),
        destination_(destination),
        scaled_(from.quantization() != to.quantization()),
        loops_(ChooseLoops()) {}

  void CopyAll() {
    if (loops_.empty()) return CopyRun({}, {});
    const size_t inner = loops_[0];
    for (int64_t begin = 0, end = 0; begin < shape_[inner]; begin = end) {
      end = begin + std::min(kRunLength, shape_[inner] - begin);
      from_.SetRun(inner, begin, end);
      to_.SetRun(inner, begin, end);
      CopyRuns(loops_.size() - 1, {}, {});
    }
  }

 private:
  // Innermost first: the dimensions whose neighbours lie closest on either
  // side, so that cache lines are used up before they are dropped.
  std::vector<size_t> ChooseLoops() const {
    std::vector<size_t> loops;
    for (size_t d = 0; d < shape_.size(); ++d) {
      if (shape_[d] > 1) loops.push_back(d);
    }
    std::ranges::sort(loops, {}, [this](size_t d) {
      return std::min(from_.Along(d, 1).element, to_.Along(d, 1).element);
    });
    // Longer runs spread the cost of starting one.
    if (loops.size() > 1 && shape_[loops[1]] > shape_[loops[0]] &&
        shape_[loops[0]] < kRunLength / 16) {
      std::swap(loops[0], loops[1]);
    }
    return loops;
  }

  void CopyRuns(size_t loop, Position from, Position to) {
    if (loop == 0) return CopyRun(from, to);
    const size_t d = loops_[loop];
    for (int64_t i = 0; i < shape_[d]; ++i) {
      CopyRuns(loop - 1, from + from_.Along(d, i), to + to_.Along(d, i));
    }
  }

  void CopyRun(Position from, Position to) {
    if (!scaled_ && from_.type() == to_.type()) return MoveBits(from, to);
    // oneDNN computes in float. That would lose digits of the 64-bit types,
    // and of a plain cast between integers.
    const bool needs_every_digit =
        BytesPerElement(from_.type()) == 8 ||
        BytesPerElement(to_.type()) == 8 ||
        (!scaled_ && IsInteger(from_.type()) && IsInteger(to_.type()));
    if (needs_every_digit) return Convert<long double>(from, to);
    Convert<float>(from, to);
  }

  void MoveBits(Position from, Position to) {
    const std::byte* source = source_ + from_.ByteOffset(from);
    std::byte* destination = destination_ + to_.ByteOffset(to);
    const std::span<const int64_t> reads = from_.run();
    const std::span<const int64_t> writes = to_.run();
    internal::VisitStorageType(to_.type(), [=](auto stored) {
      for (size_t i = 0; i < reads.size(); ++i) {
        std::memcpy(destination + writes[i] * sizeof stored,
                    source + reads[i] * sizeof stored, sizeof stored);
      }
    });
  }

  template <typename Number>
  void Convert(Position from, Position to) {
    std::array<Number, kRunLength> numbers;
    internal::LoadElements(from_.type(), source_ + from_.ByteOffset(from),
                           from_.run(), numbers.data());
    if (scaled_) {
      for (size_t i = 0; i < from_.run().size(); ++i) {
        numbers[i] *= Number{to_.ScaleInRun(to, i)} / from_.ScaleInRun(from, i);
      }
    }
    internal::StoreElements(to_.type(), destination_ + to_.ByteOffset(to),
                            to_.run(), numbers.data());
  }

  const Dimensions& shape_;
  Side from_;
  Side to_;
  const std::byte* source_;
  std::byte* destination_;
  bool scaled_;
  std::vector<size_t> loops_;
};

template <typename... Reason>
absl::Status CannotReorder(const MemoryDescriptor& from,
                           const MemoryDescriptor& to,
                           const Reason&... reason) {
  return absl::InvalidArgumentError(
      absl::StrCat("cannot copy ", from, " to ", to, ": ", reason...));
}

}  // namespace

absl::Status Reorder(const MemoryDescriptor& from,
                     std::span<const std::byte> source,
                     const MemoryDescriptor& to,
                     std::span<std::byte> destination) {
  if (from.shape() != to.shape()) {
    return CannotReorder(from, to, "the shapes differ");
  }
  if (from.layout().is_any() || to.layout().is_any()) {
    return CannotReorder(from, to, "no layout has been chosen");
  }
  if (source.size() < from.size_bytes()) {
    return CannotReorder(from, to, "the source has ", source.size(),
                         " bytes and needs ", from.size_bytes());
  }
  if (destination.size() < to.size_bytes()) {
    return CannotReorder(from, to, "the destination has ", destination.size(),
                         " bytes and needs ", to.size_bytes());
  }
  if (to.element_count() == 0) return absl::OkStatus();
  const std::less<const std::byte*> before;
  if (before(source.data(), destination.data() + to.size_bytes()) &&
      before(destination.data(), source.data() + from.size_bytes())) {
    return CannotReorder(from, to, "their memory overlaps");
  }

  if (to.real_size() != to.element_count()) {
    std::memset(destination.data(), 0, to.size_bytes());
  }
  Copier(from, source.data(), to, destination.data()).CopyAll();
  return absl::OkStatus();
}

absl::Status Reorder(const TensorBuffer& source,
                     const TensorBuffer& destination) {
  if (!source.allocator().host_accessible() ||
      !destination.allocator().host_accessible()) {
    return CannotReorder(source.descriptor(), destination.descriptor(),
                         "the CPU cannot reach their allocator's memory");
  }
  return Reorder(source.descriptor(), source.bytes(), destination.descriptor(),
                 destination.bytes());
}

}  // namespace bfc
