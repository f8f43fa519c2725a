#include "allocator/backing/cuda/cuda_context.h"

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "allocator/backing/cuda/cuda_driver.h"

namespace bfc::internal::cuda {
namespace {

absl::StatusOr<Device> FindDevice(const Driver& driver, int ordinal) {
  absl::Status status = driver.Check("cuInit", driver.Init(0));
  if (!status.ok()) return status;
  int count = 0;
  status = driver.Check("cuDeviceGetCount", driver.DeviceGetCount(&count));
  if (!status.ok()) return status;
  if (ordinal < 0 || ordinal >= count) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "there is no CUDA device %d: the driver shows %d, counted from 0",
        ordinal, count));
  }
  Device device = 0;
  status = driver.Check("cuDeviceGet", driver.DeviceGet(&device, ordinal));
  if (!status.ok()) return status;
  return device;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrimaryContext>> PrimaryContext::Retain(
    int ordinal) {
  const absl::StatusOr<Driver> driver = Driver::Load();
  if (!driver.ok()) return driver.status();
  const absl::StatusOr<Device> device = FindDevice(*driver, ordinal);
  if (!device.ok()) return device.status();
  Context context = nullptr;
  absl::Status status =
      driver->Check("cuDevicePrimaryCtxRetain",
                    driver->DevicePrimaryCtxRetain(&context, *device));
  if (!status.ok()) return status;
  return std::unique_ptr<PrimaryContext>(
      new PrimaryContext(*driver, *device, context));
}

PrimaryContext::~PrimaryContext() { driver_.DevicePrimaryCtxRelease(device_); }

Result PrimaryContext::Run(
    absl::FunctionRef<Result(const Driver&)> calls) const {
  Result result = driver_.CtxPushCurrent(context_);
  if (!Ok(result)) return NoteFault(result);
  // Otherwise allocating, or asking about an event, would break a graph that
  // some unrelated stream is capturing.
  int mode = kCaptureModeRelaxed;
  const bool relaxed = Ok(driver_.ThreadExchangeStreamCaptureMode(&mode));
  result = calls(driver_);
  if (relaxed) driver_.ThreadExchangeStreamCaptureMode(&mode);
  Context popped = nullptr;
  driver_.CtxPopCurrent(&popped);
  return NoteFault(result);
}

Result PrimaryContext::NoteFault(Result result) const {
  if (!Ok(result) && result != Result::kOutOfMemory &&
      result != Result::kNotReady) {
    fault_ = result;
  }
  return result;
}

}  // namespace bfc::internal::cuda
