// The calls of the C ABI that take a caller's functions.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "adapters/c/handle.h"
#include "adapters/create.h"
#include "allocator/allocator.h"
#include "allocator/backing/backing.h"
#include "allocator/backing/buffer_backing.h"
#include "allocator/state/state.h"
#include "bfc/bfc.h"

namespace bfc::internal {
namespace {

class CallersBacking final : public Backing {
 public:
  explicit CallersBacking(const bfc_hooks& hooks) : hooks_(hooks) {}

  uint64_t capacity() const override { return hooks_.capacity; }
  bool host_accessible() const override { return hooks_.device_memory == 0; }

  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    const auto address =
        reinterpret_cast<uintptr_t>(hooks_.acquire(hooks_.context, bytes));
    if (address == 0) return std::nullopt;
    if (address % 256 == 0) return address;
    ReleaseRegion(address, bytes);
    misaligned_ = true;
    return std::nullopt;
  }
  void ReleaseRegion(uintptr_t address, size_t bytes) override {
    hooks_.release(hooks_.context, reinterpret_cast<void*>(address), bytes);
  }
  std::string TakeFault() override {
    return std::exchange(misaligned_, false)
               ? "acquire gave a region that is not aligned to 256"
               : "";
  }

 private:
  const bfc_hooks hooks_;
  bool misaligned_ = false;
};

absl::StatusOr<std::unique_ptr<Allocator>> CreateWith(const char* options,
                                                      const bfc_hooks* given) {
  if (given == nullptr || given->struct_size < sizeof given->struct_size) {
    return absl::InvalidArgumentError(
        "pass hooks whose struct_size is set to their size");
  }
  bfc_hooks own = {};
  std::memcpy(&own, given, std::min(sizeof own, given->struct_size));
  if ((own.acquire == nullptr) != (own.release == nullptr) ||
      (own.acquire != nullptr && own.buffer != nullptr)) {
    return absl::InvalidArgumentError(
        "give either a buffer, or both acquire and release");
  }

  Hooks hooks;
  if (own.acquire != nullptr)
    hooks.backing = std::make_unique<CallersBacking>(own);
  if (own.buffer != nullptr)
    hooks.backing =
        NewBufferBacking(own.buffer, own.capacity, own.device_memory == 0);
  if (own.on_pressure != nullptr) {
    hooks.on_pressure = [own](size_t bytes) {
      return own.on_pressure(own.context, bytes) != 0;
    };
  }
  if (own.on_failure != nullptr) {
    hooks.on_failure = [own](const State& state) {
      own.on_failure(
          own.context,
          state.stated.failed_request_bytes.value_or(ByteRange{}).low);
    };
  }
  return CreateAllocator(options == nullptr ? "" : options, std::move(hooks));
}

}  // namespace
}  // namespace bfc::internal

bfc_allocator* bfc_create_with(const char* options,
                               const bfc_hooks* hooks) try {
  return bfc::internal::NewHandle(bfc::internal::CreateWith(options, hooks));
} catch (const std::exception& exception) {
  bfc::internal::ReportException(exception);
  return nullptr;
}

int bfc_walk(bfc_allocator* allocator,
             int (*visit)(void* context, const bfc_chunk* chunk),
             void* context) {
  return bfc::internal::Guarded(allocator, [&](bfc::Allocator& target) {
    if (visit == nullptr) return absl::InvalidArgumentError("visit is NULL");
    const bfc::State state = target.Snapshot();
    for (const bfc::Chunk& chunk : state.chunks) {
      const bfc_chunk shown = {.address = chunk.address,
                               .size = chunk.size,
                               .requested_size = chunk.requested_size,
                               .freed_at_count = chunk.freed_at_count,
                               .action_count = chunk.action_count,
                               .step_id = chunk.step_id,
                               .op_name = state.names[chunk.op_name].c_str(),
                               .bin = chunk.bin(),
                               .in_use = chunk.in_use ? 1 : 0};
      if (visit(context, &shown) != 0) break;
    }
    return absl::OkStatus();
  });
}
