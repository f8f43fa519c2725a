#include "tensor/description.h"

#include <cstdint>

#include "dump/formats/parts/utf8.h"
#include "proto/memory_log.pb.h"

namespace bfc {
namespace {

DataType DataTypeOf(ElementType type) {
  // clang-format off
  switch (type) {
    case ElementType::kF32: return DT_FLOAT;
    case ElementType::kF64: return DT_DOUBLE;
    case ElementType::kF16: return DT_HALF;
    case ElementType::kBF16: return DT_BFLOAT16;
    case ElementType::kS8: return DT_INT8;
    case ElementType::kS16: return DT_INT16;
    case ElementType::kS32: return DT_INT32;
    case ElementType::kS64: return DT_INT64;
    case ElementType::kU8: return DT_UINT8;
    case ElementType::kU16: return DT_UINT16;
    case ElementType::kU32: return DT_UINT32;
    case ElementType::kU64: return DT_UINT64;
  }
  // clang-format on
  return DT_INVALID;
}

AllocationDescription Describe(const Allocation& allocation,
                               const std::string& allocator_name,
                               bool has_single_reference) {
  AllocationDescription description;
  description.set_requested_bytes(allocation.requested_bytes);
  description.set_allocated_bytes(allocation.allocated_bytes);
  description.set_allocator_name(allocator_name);
  description.set_allocation_id(allocation.id);
  description.set_has_single_reference(has_single_reference);
  description.set_ptr(allocation.address);
  return description;
}

TensorDescription Describe(const MemoryDescriptor& descriptor,
                           const AllocationDescription& allocation) {
  TensorDescription description;
  description.set_dtype(DataTypeOf(descriptor.type()));
  TensorShapeProto* shape = description.mutable_shape();
  for (const int64_t size : descriptor.shape()) {
    shape->add_dim()->set_size(size);
  }
  *description.mutable_allocation_description() = allocation;
  return description;
}

}  // namespace

AllocationDescription DescribeAllocation(const TensorBuffer& buffer) {
  const Allocator& allocator = buffer.allocator();
  return Describe(allocator.Find(buffer.data()).value_or(Allocation{}),
                  internal::NameInMessages(allocator),
                  buffer.has_single_reference());
}

absl::StatusOr<AllocationDescription> DescribeAllocation(
    const Allocator& allocator, const void* pointer) {
  const absl::StatusOr<Allocation> allocation = allocator.Find(pointer);
  if (!allocation.ok()) return allocation.status();
  return Describe(*allocation, internal::NameInMessages(allocator),
                  /*has_single_reference=*/false);
}

TensorDescription DescribeTensor(const TensorBuffer& buffer) {
  return Describe(buffer.descriptor(), DescribeAllocation(buffer));
}

std::string internal::NameInMessages(const Allocator& allocator) {
  return EscapeInvalidUtf8(allocator.options().name);
}

TensorDescription internal::DescribeNewTensor(
    const MemoryDescriptor& descriptor, const Allocation& allocation,
    const std::string& allocator_name) {
  return Describe(descriptor, Describe(allocation, allocator_name,
                                       /*has_single_reference=*/true));
}

}  // namespace bfc
