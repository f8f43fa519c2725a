#ifndef BFC_TESTS_CUDA_STAND_IN_MEMORY_H_
#define BFC_TESTS_CUDA_STAND_IN_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "allocator/backing/cuda/cuda_abi.h"

namespace bfc::internal::cuda::stand_in {

inline constexpr size_t kGranularity = 2 << 20;
inline constexpr DevicePointer kFirstAddress = uint64_t{1} << 50;

inline constexpr int kShareThroughFile = 1;

inline bool IsOnHost(DevicePointer address) { return address < kFirstAddress; }

// The physical memory of all devices, and their one address space.
class Memory {
 public:
  explicit Memory(uint64_t device_bytes) : device_bytes_(device_bytes) {}

  // By default, no better aligned than a caller of cuMemAlloc may count on.
  DevicePointer Alloc(Device device, size_t bytes, size_t offset = 256);
  size_t AllocationBytes(DevicePointer address) const;
  void Free(DevicePointer address);

  DevicePointer Reserve(size_t bytes, size_t alignment);
  void Unreserve(DevicePointer address, size_t bytes);
  MemoryHandle Create(size_t bytes, const AllocationProperties& properties);
  // The size of a handle that was created to be shared through a file.
  size_t SharedBytes(MemoryHandle handle) const;
  void Release(MemoryHandle handle);
  void Map(DevicePointer address, size_t bytes, MemoryHandle handle);
  void Unmap(DevicePointer address, size_t bytes);
  void SetAccess(DevicePointer address, size_t bytes, Device device);
  // Opens what `owner` has from Alloc(), and no page. False if done before.
  bool EnablePeer(Device device, Device owner) {
    return peers_.emplace(device, owner).second;
  }

  // The host memory behind addresses that `device` may use, in order. A copy
  // that is `staged` reaches all memory from Alloc(), through the host.
  std::vector<std::span<char>> Resolve(Device device, DevicePointer address,
                                       size_t bytes, bool staged = false) const;
  bool IsMapped(DevicePointer address) const { return !IsUnmapped(address, 1); }
  Device OwnerOf(DevicePointer address) const {
    return MappingAt(address).second.physical.owner;
  }

  uint64_t device_bytes() const { return device_bytes_; }
  uint64_t used_bytes(Device device) { return used_bytes_[device]; }
  uint64_t driver_nanoseconds() const { return driver_nanoseconds_; }
  size_t live_objects() const {
    return reservations_.size() + mappings_.size() + handles_.size();
  }

 private:
  struct Physical {
    std::shared_ptr<char> data;
    size_t bytes;
    Device owner;
    bool for_rdma = false;
    bool shareable = false;
  };
  struct Mapping {
    Physical physical;
    uint64_t accessible_to;  // A bit per device.
    bool from_alloc;
  };

  const std::pair<const DevicePointer, Mapping>& MappingAt(
      DevicePointer address) const;
  Physical TakePhysical(Device device, size_t bytes);
  DevicePointer InventAddress(size_t bytes, size_t alignment);
  bool IsUnmapped(DevicePointer address, size_t bytes) const;
  std::vector<DevicePointer> WholeMappings(DevicePointer address,
                                           size_t bytes) const;

  uint64_t device_bytes_;
  uint64_t driver_nanoseconds_ = 0;
  std::map<Device, uint64_t> used_bytes_;  // Outlives what counts in it.
  DevicePointer next_address_ = kFirstAddress;
  MemoryHandle next_handle_ = 1;
  std::map<DevicePointer, size_t> reservations_;
  std::map<DevicePointer, Mapping> mappings_;
  std::map<MemoryHandle, Physical> handles_;
  std::set<std::pair<Device, Device>> peers_;
};

}  // namespace bfc::internal::cuda::stand_in

#endif  // BFC_TESTS_CUDA_STAND_IN_MEMORY_H_
