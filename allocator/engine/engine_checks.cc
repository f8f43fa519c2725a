// An engine's calls under Options::check.
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/base/allocation.h"
#include "allocator/base/error.h"
#include "allocator/base/units.h"
#include "allocator/engine/checker.h"
#include "allocator/engine/engine.h"

namespace bfc::internal {

absl::StatusOr<Address> Engine::AllocateChecked(const Request& request) {
  const Request padded = Checker::Padded(request);
  absl::StatusOr<Address> chunk = Attempt(padded, [](const Arena*) {});
  if (chunk.ok() && *chunk == kNoAddress) {
    StopKeepingBack();
    chunk = Escalate(padded);
  }
  if (!chunk.ok()) return chunk;
  absl::Cleanup give_back = [&] { Free(*chunk, std::nullopt).IgnoreError(); };
  const Address address = checker_->Admit(*chunk, request);
  std::move(give_back).Cancel();
  return address;
}

absl::Status Engine::FreeChecked(Address address) {
  absl::Status status = checker_->Retire(address);
  if (!status.ok() && ErrorOf(status) != Error::kOverrun) return status;
  StopKeepingBack(Checker::kMostKeptBack);
  return status.ok() ? checker_->TakeFinding() : status;
}

absl::StatusOr<Address> Engine::ResizeChecked(Address address, Bytes bytes) {
  const absl::StatusOr<Checker::Buffer> buffer = checker_->Find(address);
  if (!buffer.ok()) return buffer.status();
  if (absl::Status status = Checker::Inspect(*buffer); !status.ok())
    return status;
  absl::StatusOr<Address> chunk = AttemptResize(
      buffer->chunk, buffer->with_guards().size() - buffer->bytes + bytes,
      /*may_move=*/false);
  if (!chunk.ok() || *chunk == kNoAddress) return chunk;
  checker_->Resize(*buffer, bytes);
  return address;
}

void Engine::StopKeepingBack(Bytes most) {
  if (!checked()) return;
  while (const std::optional<Address> chunk = checker_->TakeOldest(most)) {
    Free(*chunk, std::nullopt).IgnoreError();
  }
}

absl::StatusOr<Allocation> Engine::Find(Address address) {
  if (!checked()) return Describe(address);
  const absl::StatusOr<Checker::Buffer> buffer = checker_->Find(address);
  if (!buffer.ok()) return buffer.status();
  absl::StatusOr<Allocation> allocation = Describe(buffer->chunk);
  if (!allocation.ok()) return allocation;
  allocation->address = Raw(address);
  allocation->offset += Raw(address - buffer->chunk);
  allocation->requested_bytes = allocation->allocated_bytes =
      Raw(buffer->bytes);
  return allocation;
}

}  // namespace bfc::internal
