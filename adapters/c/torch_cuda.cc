#include "bfc/torch_cuda.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <stdexcept>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "adapters/c/handle.h"
#include "allocator/allocator.h"
#include "allocator/backing/cuda/cuda_driver.h"
#include "allocator/backing/cuda/cuda_peers.h"
#include "allocator/options.h"
#include "bfc/bfc.h"

namespace {

namespace cuda = bfc::internal::cuda;
using bfc::internal::Report;

constexpr int kMaxDevices = 128;  // PyTorch's device index is an int8_t.

// An entry is set once and never destroyed: PyTorch frees until the very end.
std::array<std::atomic<bfc_allocator*>, kMaxDevices> allocators;
std::mutex setting_mutex;

// Gives a device its allocator, or writes why not.
using DeviceOpener = void (*)(int device, char* error, size_t error_size);

void OpenFromEnvironment(int device, char* error, size_t error_size) {
  const std::lock_guard lock(setting_mutex);
  if (allocators[device] != nullptr) return;
  const std::string options = absl::StrCat("backing=cuda:", device);
  allocators[device] = bfc_create(options.c_str(), error, error_size);
}

std::atomic<DeviceOpener> opener = &OpenFromEnvironment;

[[noreturn]] void ThrowLastError() {
  const char* message = "";
  bfc_last_error(&message);
  throw std::runtime_error(absl::StrCat("bfc: ", message));
}

[[noreturn]] void Throw(const absl::Status& status) {
  Report(status);
  ThrowLastError();
}

bool IsDevice(int device) { return device >= 0 && device < kMaxDevices; }

absl::Status NoSuchDevice(int device) {
  return absl::InvalidArgumentError(
      absl::StrCat("PyTorch has no CUDA device ", device));
}

// Catches the captures that PyTorch does not announce: those of other
// libraries, and all of them if bfc_torch_refuse_capture was not wired.
bool IsCapturing(void* stream) {
  static const auto* const driver = new absl::StatusOr(cuda::Driver::Load());
  int status = cuda::kCaptureStatusNone;
  // The default stream cannot be captured.
  return stream != nullptr && driver->ok() &&
         cuda::Ok((*driver)->StreamIsCapturing(
             static_cast<cuda::StreamHandle>(stream), &status)) &&
         status != cuda::kCaptureStatusNone;
}

}  // namespace

int bfc_torch_set_allocator(bfc_allocator* allocator) {
  return bfc::internal::Guarded(allocator, [&](bfc::Allocator& target) {
    if (target.options().backing != bfc::BackingKind::kCuda) {
      return absl::InvalidArgumentError("the allocator needs backing=cuda");
    }
    const int device = target.options().cuda_device;
    if (!IsDevice(device)) return NoSuchDevice(device);
    const std::lock_guard lock(setting_mutex);
    if (allocators[device] != nullptr && allocators[device] != allocator) {
      return absl::InvalidArgumentError(absl::StrCat(
          "CUDA device ", device, " already has an allocator, and keeps it"));
    }
    allocators[device] = allocator;
    return absl::OkStatus();
  });
}

// Private to the Python package.
extern "C" BFC_EXPORT void bfc_python_set_device_opener(DeviceOpener open) {
  opener = open;
}

bfc_allocator* bfc_torch_get_allocator(int device) {
  if (!IsDevice(device)) {
    Report(NoSuchDevice(device));
    return nullptr;
  }
  if (bfc_allocator* allocator = allocators[device]) return allocator;
  std::array<char, 1024> error = {};
  opener.load()(device, error.data(), error.size());
  if (allocators[device] == nullptr) {
    Report(absl::InvalidArgumentError(error.data()));
  }
  return allocators[device];
}

int bfc_torch_enable_peer_access(int device, int owner) {
  for (const int index : {device, owner}) {
    if (!IsDevice(index)) return Report(NoSuchDevice(index));
  }
  return Report(cuda::OpenPagesToPeer(owner, device));
}

void* bfc_torch_alloc(size_t bytes, int device, void* stream) {
  if (bytes == 0) return nullptr;
  bfc_allocator* allocator = bfc_torch_get_allocator(device);
  if (allocator == nullptr) ThrowLastError();
  if (IsCapturing(stream)) bfc_torch_refuse_capture();
  void* pointer = bfc_allocate_on_stream(allocator, bytes, 0, stream);
  if (pointer == nullptr) ThrowLastError();
  return pointer;
}

void bfc_torch_free(void* pointer, size_t /*bytes*/, int device, void* stream) {
  if (pointer == nullptr || !IsDevice(device)) return;
  bfc_deallocate_on_stream(allocators[device], pointer, stream);
}

// As in PyTorch's own allocator, memory from elsewhere is let pass.
void bfc_torch_record_stream(void* pointer, void* stream) {
  if (pointer == nullptr) return;
  for (bfc_allocator* allocator : allocators) {
    if (allocator != nullptr &&
        bfc_record_stream(allocator, pointer, stream) == BFC_OK) {
      return;
    }
  }
}

void bfc_torch_empty_cache() {
  for (bfc_allocator* allocator : allocators) {
    if (allocator != nullptr) bfc_trim(allocator);
  }
}

void bfc_torch_refuse_capture() {
  Throw(absl::InvalidArgumentError(
      "CUDA graph capture and torch.cuda.MemPool are not supported: a replayed "
      "graph would write to memory that other tensors own by then. Turn graphs "
      "off (torch.cuda.graph, or torch.compile's \"reduce-overhead\" and "
      "\"max-autotune\" modes), or use PyTorch's own allocator."));
}
