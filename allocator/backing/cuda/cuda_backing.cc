#include "allocator/backing/cuda/cuda_backing.h"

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

namespace bfc {
namespace internal::cuda {
namespace {

struct DeviceFacts {
  size_t free_bytes = 0;
  AllocationProperties properties;
  size_t granularity = 0;  // 0 if the device has no virtual memory.
};

absl::StatusOr<DeviceFacts> Examine(const PrimaryContext& context) {
  const auto supports = [&](int attribute) {
    int value = 0;
    return Ok(context.driver().DeviceGetAttribute(&value, attribute,
                                                  context.device())) &&
           value != 0;
  };
  DeviceFacts facts;
  facts.properties.location.id = context.device();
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
  return facts;
}

class CudaBacking final : public Backing {
 public:
  CudaBacking(std::unique_ptr<PrimaryContext> context, const DeviceFacts& facts)
      : context_(std::move(context)),
        capacity_(facts.free_bytes),
        memory_(*context_, facts.properties, facts.granularity),
        events_(*context_) {}

  uint64_t capacity() const override { return capacity_; }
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
  const std::unique_ptr<PrimaryContext> context_;
  const uint64_t capacity_;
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
