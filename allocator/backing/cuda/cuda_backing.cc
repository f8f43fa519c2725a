#include "allocator/backing/cuda/cuda_backing.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_context.h"
#include "allocator/backing/cuda/cuda_driver.h"
#include "allocator/backing/cuda/cuda_events.h"
#include "allocator/backing/cuda/cuda_memory.h"
#include "allocator/platform/host_limits.h"

namespace bfc {
namespace internal::cuda {
namespace {

struct DeviceFacts {
  size_t free_bytes = 0;
  bool integrated = false;  // It shares the host's memory.
  AllocationProperties properties;
  size_t granularity = 0;  // 0 if the device has no virtual memory.
};

// Whether a page can be had. A full device gets the benefit of the doubt.
bool PagesWork(const PrimaryContext& context, const DeviceFacts& facts) {
  const size_t page = facts.granularity;
  DeviceMemory memory(context, facts.properties, page);
  const std::optional<uintptr_t> range = memory.Reserve(page, page);
  const bool committed = range && memory.Commit(*range, page);
  const Result fault = context.TakeFault();
  if (committed) memory.Release(*range, page);
  if (range) memory.Unreserve(*range, page);
  return committed || Ok(fault);
}

absl::StatusOr<DeviceFacts> Examine(const PrimaryContext& context) {
  const auto supports = [&](int attribute) {
    int value = 0;
    return Ok(context.driver().DeviceGetAttribute(&value, attribute,
                                                  context.device())) &&
           value != 0;
  };
  DeviceFacts facts;
  facts.properties.location.id = context.device();
  facts.integrated = supports(kAttributeIntegrated);
  // Lets network cards reach the pages, as they reach cuMemAlloc's memory.
  facts.properties.rdma_capable = supports(kAttributeRdmaWithVirtualMemory);
  const char* call = "cuCtxPushCurrent";
  const Result examined = context.Run([&](const Driver& driver) {
    call = "cuMemGetInfo";
    size_t total_bytes = 0;
    const Result result = driver.MemGetInfo(&facts.free_bytes, &total_bytes);
    if (!Ok(result) || !supports(kAttributeVirtualMemory)) return result;
    call = "cuMemGetAllocationGranularity";
    return driver.MemGetAllocationGranularity(
        &facts.granularity, &facts.properties, kGranularityMinimum);
  });
  if (!Ok(examined)) return context.driver().Check(call, examined);
  // Some drivers refuse what they report: RDMA under WSL2, or virtual memory.
  while (facts.granularity != 0 && !PagesWork(context, facts)) {
    if (std::exchange(facts.properties.rdma_capable, 0) == 0)
      facts.granularity = 0;
  }
  return facts;
}

class CudaBacking final : public Backing {
 public:
  CudaBacking(std::unique_ptr<PrimaryContext> context, const DeviceFacts& facts)
      : context_(std::move(context)),
        capacity_(facts.free_bytes),
        memory_(*context_, facts.properties, facts.granularity),
        events_(*context_) {
    if (!facts.integrated) return;
    host_memory_.emplace();
    capacity_ = WithPageCache(capacity_);
  }

  uint64_t capacity() const override { return capacity_; }
  std::optional<uint64_t> available() override {
    if (!memory_.CleanUp()) return std::nullopt;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    const Result result = context_->Run([&](const Driver& driver) {
      return driver.MemGetInfo(&free_bytes, &total_bytes);
    });
    if (!Ok(result)) return std::nullopt;
    return WithPageCache(free_bytes);
  }
  bool host_accessible() const override { return false; }

  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    return memory_.AcquireRegion(bytes);
  }
  void ReleaseRegion(uintptr_t address, size_t /*bytes*/) override {
    memory_.ReleaseRegion(address);
  }

  Pager* pager() override {
    return memory_.granularity() == 0 ? nullptr : &memory_;
  }
  StreamEvents* stream_events() override { return &events_; }

  std::string TakeFault() override {
    const Result fault = context_->TakeFault();
    return std::string(context_->driver().Check("call", fault).message());
  }

 private:
  // An integrated GPU's free memory leaves out what the kernel would reclaim.
  uint64_t WithPageCache(uint64_t free_bytes) const {
    return std::max(free_bytes,
                    host_memory_ ? host_memory_->Read().value_or(0) : 0);
  }

  const std::unique_ptr<PrimaryContext> context_;
  std::optional<AvailableMemory> host_memory_;
  uint64_t capacity_;
  DeviceMemory memory_;
  EventPool events_;
};

}  // namespace
}  // namespace internal::cuda

absl::StatusOr<std::unique_ptr<Backing>> NewCudaBacking(int device) {
  namespace cuda = internal::cuda;
  auto context = cuda::PrimaryContext::Retain(device);
  if (!context.ok()) return context.status();
  const absl::StatusOr<cuda::DeviceFacts> facts = cuda::Examine(**context);
  if (!facts.ok()) return facts.status();
  return std::make_unique<cuda::CudaBacking>(*std::move(context), *facts);
}

}  // namespace bfc
