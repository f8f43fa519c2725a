#include "allocator/allocator.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/allocation.h"
#include "allocator/backing/backing.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/fast_path.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"

namespace bfc {

Allocator::Allocator(std::unique_ptr<internal::Engine> engine)
    : engine_(std::move(engine)) {}

Allocator::~Allocator() = default;

absl::StatusOr<void*> Allocator::Allocate(size_t bytes, size_t alignment) {
  if (void* pointer = TryAllocate(*engine_, bytes, alignment)) [[likely]] {
    return pointer;
  }
  return engine_->Allocate({.bytes = bytes, .alignment = alignment});
}

absl::StatusOr<void*> Allocator::Allocate(const Request& request) {
  if (request.stream || request.freed_by_count != 0) {
    return engine_->Allocate(request);
  }
  return Allocate(request.bytes, request.alignment);
}

absl::Status Allocator::Deallocate(void* pointer) {
  if (TryDeallocate(*engine_, pointer)) [[likely]]
    return absl::OkStatus();
  return engine_->Deallocate(pointer, std::nullopt);
}

absl::StatusOr<Allocation> Allocator::Find(const void* pointer) const {
  return engine_->Find(pointer);
}

absl::Status Allocator::DeallocateOnStream(void* pointer, Stream stream) {
  return engine_->Deallocate(pointer, stream);
}

absl::Status Allocator::RecordStream(void* pointer, Stream stream) {
  return engine_->RecordStream(pointer, stream);
}

uint64_t Allocator::timing_count() const {
  return engine_->commons().timing_count;
}

void Allocator::AdvanceSafeFrontier(uint64_t count) {
  engine_->AdvanceSafeFrontier(count);
}

uint64_t Allocator::Trim(uint64_t target_bytes) {
  return engine_->Trim(target_bytes);
}

absl::Status Allocator::SetLimit(uint64_t bytes) {
  return engine_->SetLimit(bytes);
}

Stats Allocator::stats() const { return engine_->GetStats(); }

void Allocator::ResetPeaks() { engine_->ResetPeaks(); }

State Allocator::Snapshot() const { return engine_->Snapshot(); }

void Allocator::AddObserver(Observer* observer) {
  engine_->AddObserver(observer);
}

void Allocator::RemoveObserver(Observer* observer) {
  engine_->RemoveObserver(observer);
}

const Options& Allocator::options() const { return engine_->commons().options; }

bool Allocator::host_accessible() const {
  return engine_->commons().supply.backing().host_accessible();
}

}  // namespace bfc
