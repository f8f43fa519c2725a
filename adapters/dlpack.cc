#include "adapters/dlpack.h"

#include <climits>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace bfc {
namespace {

DLDataTypeCode TypeCodeOf(ElementType type) {
  switch (type) {
    case ElementType::kF16:
    case ElementType::kF32:
    case ElementType::kF64:
      return kDLFloat;
    case ElementType::kBF16:
      return kDLBfloat;
    case ElementType::kS8:
    case ElementType::kS16:
    case ElementType::kS32:
    case ElementType::kS64:
      return kDLInt;
    case ElementType::kU8:
    case ElementType::kU16:
    case ElementType::kU32:
    case ElementType::kU64:
      return kDLUInt;
  }
  return kDLOpaqueHandle;
}

absl::StatusOr<DLDevice> DeviceOf(const Allocator& allocator) {
  if (allocator.host_accessible()) return DLDevice{kDLCPU, 0};
  if (allocator.options().backing == BackingKind::kCuda) {
    return DLDevice{kDLCUDA, allocator.options().cuda_device};
  }
  return absl::FailedPreconditionError(
      "DLPack needs real memory: backing=host or backing=cuda");
}

// The consumer may write to the shape and strides, so they are copies.
template <typename Managed>
struct Export {
  TensorBuffer buffer;
  Dimensions shape = buffer.descriptor().shape();
  Dimensions strides = buffer.descriptor().strides();
  Managed managed{};
};

template <typename Managed>
absl::StatusOr<Managed*> NewExport(TensorBuffer buffer, Quantized quantized) {
  if (buffer.descriptor().layout().is_blocked()) {
    return absl::InvalidArgumentError(
        absl::StrCat("DLPack cannot describe the blocks of ",
                     buffer.descriptor(), "; Reorder() it to a plain layout"));
  }
  if (buffer.descriptor().quantization() && quantized == Quantized::kRefuse) {
    return absl::InvalidArgumentError(
        absl::StrCat("DLPack cannot carry the scales of ", buffer.descriptor(),
                     "; Reorder() it to a tensor without scales, or pass "
                     "Quantized::kExportStoredValues"));
  }
  const absl::StatusOr<DLDevice> device = DeviceOf(buffer.allocator());
  if (!device.ok()) return device.status();

  const ElementType type = buffer.descriptor().type();
  auto* owner = new Export<Managed>{std::move(buffer)};
  owner->managed.manager_ctx = owner;
  owner->managed.deleter = [](Managed* self) {
    delete static_cast<Export<Managed>*>(self->manager_ctx);
  };
  DLTensor& tensor = owner->managed.dl_tensor;
  tensor.data = owner->buffer.data();
  tensor.device = *device;
  tensor.ndim = static_cast<int32_t>(owner->shape.size());
  tensor.dtype.code = TypeCodeOf(type);
  tensor.dtype.bits = BytesPerElement(type) * CHAR_BIT;
  tensor.dtype.lanes = 1;
  tensor.shape = owner->shape.data();
  tensor.strides = owner->strides.data();
  return &owner->managed;
}

}  // namespace

absl::StatusOr<DLManagedTensorVersioned*> ToDLPack(TensorBuffer buffer,
                                                   uint64_t flags,
                                                   Quantized quantized) {
  auto managed =
      NewExport<DLManagedTensorVersioned>(std::move(buffer), quantized);
  if (managed.ok()) {
    (*managed)->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    (*managed)->flags = flags;
  }
  return managed;
}

absl::StatusOr<DLManagedTensor*> ToLegacyDLPack(TensorBuffer buffer,
                                                Quantized quantized) {
  return NewExport<DLManagedTensor>(std::move(buffer), quantized);
}

}  // namespace bfc
