#include "tests/cuda/stand_in/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "adapters/hollow/driver_prices.h"
#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/refusal.h"

namespace bfc::internal::cuda::stand_in {
namespace {

void RequireGranular(uint64_t address, size_t bytes) {
  Require(bytes > 0 && (address | bytes) % kGranularity == 0,
          "address and size must be multiples of the granularity");
}

}  // namespace

DevicePointer Memory::Alloc(Device device, size_t bytes, size_t offset) {
  Require(bytes > 0, "the size must not be 0");
  const Physical physical = TakePhysical(device, bytes);
  const DevicePointer address = InventAddress(bytes, kGranularity) + offset;
  mappings_[address] = {physical, uint64_t{1} << device, true};
  driver_nanoseconds_ += driver_prices::Malloc(bytes);
  return address;
}

size_t Memory::AllocationBytes(DevicePointer address) const {
  constexpr const char* kRule = "the pointer must come from cuMemAlloc";
  const Mapping& mapping = Lookup(mappings_, address, kRule);
  Require(mapping.from_alloc, kRule);
  return mapping.physical.bytes;
}

void Memory::Free(DevicePointer address) {
  driver_nanoseconds_ += driver_prices::Free(AllocationBytes(address));
  mappings_.erase(address);
}

DevicePointer Memory::Reserve(size_t bytes, size_t alignment) {
  RequireGranular(0, bytes);
  Require(alignment == 0 || std::has_single_bit(alignment),
          "the alignment must be 0 or a power of two");
  if (bytes > uint64_t{1} << 47) throw Refusal{Result::kOutOfMemory};
  const DevicePointer address =
      InventAddress(bytes, std::max(alignment, kGranularity));
  reservations_[address] = bytes;
  return address;
}

void Memory::Unreserve(DevicePointer address, size_t bytes) {
  constexpr const char* kRule = "address and size must be a reservation's";
  Require(Lookup(reservations_, address, kRule) == bytes, kRule);
  Require(IsUnmapped(address, bytes), "the range must be unmapped");
  reservations_.erase(address);
}

MemoryHandle Memory::Create(size_t bytes,
                            const AllocationProperties& properties) {
  RequireGranular(0, bytes);
  Physical physical = TakePhysical(properties.location.id, bytes);
  physical.for_rdma = properties.rdma_capable != 0;
  physical.shareable = properties.requested_handle_types == kShareThroughFile;
  handles_.emplace(next_handle_, std::move(physical));
  driver_nanoseconds_ += driver_prices::kCreate;
  return next_handle_++;
}

size_t Memory::SharedBytes(MemoryHandle handle) const {
  const Physical& physical =
      Lookup(handles_, handle, "the handle must be live");
  if (!physical.shareable) throw Refusal{Result::kInvalidValue};
  return physical.bytes;
}

void Memory::Release(MemoryHandle handle) {
  Require(handles_.contains(handle), "the handle must be live");
  driver_nanoseconds_ += driver_prices::Release(handles_.at(handle).bytes);
  handles_.erase(handle);
}

void Memory::Map(DevicePointer address, size_t bytes, MemoryHandle handle) {
  RequireGranular(address, bytes);
  const Physical& physical =
      Lookup(handles_, handle, "the handle must be live");
  Require(bytes == physical.bytes, "a handle must be mapped whole");
  auto range = reservations_.upper_bound(address);
  Require(range != reservations_.begin(), "the range must be reserved");
  --range;
  Require(address + bytes <= range->first + range->second,
          "the range must be reserved");
  Require(IsUnmapped(address, bytes), "the range must be unmapped");
  mappings_[address] = {physical, 0, false};
  driver_nanoseconds_ += driver_prices::kMap;
}

void Memory::Unmap(DevicePointer address, size_t bytes) {
  for (const DevicePointer start : WholeMappings(address, bytes)) {
    mappings_.erase(start);
    driver_nanoseconds_ += driver_prices::kUnmap;
  }
}

void Memory::SetAccess(DevicePointer address, size_t bytes, Device device) {
  for (const DevicePointer start : WholeMappings(address, bytes)) {
    Mapping& mapping = mappings_[start];
    // Only a machine that will refuse them here lets such handles be created.
    if (mapping.physical.for_rdma) throw Refusal{Result::kUnknown};
    mapping.accessible_to |= uint64_t{1} << device;
    driver_nanoseconds_ += driver_prices::SetAccess(mapping.physical.bytes);
  }
}

std::vector<std::span<char>> Memory::Resolve(Device device,
                                             DevicePointer address,
                                             size_t bytes, bool staged) const {
  std::vector<std::span<char>> pieces;
  while (bytes > 0) {
    const auto& [start, mapping] = MappingAt(address);
    const size_t offset = address - start;
    Require((mapping.accessible_to >> device & 1) != 0 ||
                (mapping.from_alloc &&
                 (staged || peers_.contains({device, mapping.physical.owner}))),
            "access must be set before use", Result::kIllegalAddress);
    const size_t size = std::min(bytes, mapping.physical.bytes - offset);
    pieces.emplace_back(mapping.physical.data.get() + offset, size);
    address += size;
    bytes -= size;
  }
  return pieces;
}

const std::pair<const DevicePointer, Memory::Mapping>& Memory::MappingAt(
    DevicePointer address) const {
  Require(IsMapped(address), "memory must be mapped before use",
          Result::kIllegalAddress);
  return *std::prev(mappings_.upper_bound(address));
}

Memory::Physical Memory::TakePhysical(Device device, size_t bytes) {
  uint64_t& used = used_bytes_[device];
  if (bytes > device_bytes_ - used) throw Refusal{Result::kOutOfMemory};
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw Refusal{Result::kOutOfMemory};
  madvise(data, bytes, MADV_NOHUGEPAGE);
  used += bytes;
  const auto give_back = [&used, bytes](char* start) {
    munmap(start, bytes);
    used -= bytes;
  };
  return {std::shared_ptr<char>(static_cast<char*>(data), give_back), bytes,
          device};
}

DevicePointer Memory::InventAddress(size_t bytes, size_t alignment) {
  const DevicePointer address = (next_address_ + alignment) & ~(alignment - 1);
  next_address_ = address + bytes + kGranularity;
  return address;
}

bool Memory::IsUnmapped(DevicePointer address, size_t bytes) const {
  const auto above = mappings_.lower_bound(address + bytes);
  if (above == mappings_.begin()) return true;
  const auto& [start, mapping] = *std::prev(above);
  return start + mapping.physical.bytes <= address;
}

std::vector<DevicePointer> Memory::WholeMappings(DevicePointer address,
                                                 size_t bytes) const {
  constexpr const char* kRule = "the range must consist of whole mappings";
  std::vector<DevicePointer> starts;
  DevicePointer next = address;
  do {
    const Mapping& mapping = Lookup(mappings_, next, kRule);
    Require(!mapping.from_alloc, kRule);
    starts.push_back(next);
    next += mapping.physical.bytes;
  } while (next < address + bytes);
  Require(next == address + bytes, kRule);
  return starts;
}

}  // namespace bfc::internal::cuda::stand_in
