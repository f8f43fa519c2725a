// The public headers' functions, each a step to the engine.
#include "allocator/allocator.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/allocation.h"
#include "allocator/base/error.h"
#include "allocator/base/units.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/fast_path.h"
#include "allocator/engine/new_engine.h"
#include "allocator/op_scope.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"
#include "allocator/threads/thread_state.h"

namespace bfc {
namespace {

using internal::Bytes;
using internal::Engine;

// Only says that the fast path has failed: a status does not fit through it.
struct Declined {
  static void* Allocate(Engine&, size_t, size_t, auto...) { return nullptr; }
  static int Deallocate(Engine&, void*, auto...) { return 1; }
};
using Plain = internal::FastPath<Declined>;
using OnStream = internal::FastPath<Declined, Stream>;

}  // namespace

absl::StatusOr<std::unique_ptr<Allocator>> internal::NewAllocator(
    const Options& options, Hooks hooks) {
  auto engine = NewEngine(options, std::move(hooks));
  if (!engine.ok()) return engine.status();
  return std::make_unique<Allocator>(*std::move(engine));
}

Engine& internal::EngineOf(Allocator& allocator) { return *allocator.engine_; }

OpLabel CurrentOpLabel() { return internal::ThreadState::Current().label; }

void SetOpLabel(OpLabel label) {
  internal::ThreadState::Current().label = label;
}

Allocator::Allocator(std::unique_ptr<Engine> engine)
    : engine_(std::move(engine)) {}

Allocator::~Allocator() { engine_->companion.reset(); }

absl::StatusOr<void*> Allocator::Allocate(size_t bytes, size_t alignment) {
  if (void* pointer = Plain::Allocate(*engine_, bytes, alignment)) [[likely]] {
    return pointer;
  }
  return engine_->Allocate({.bytes = bytes, .alignment = alignment});
}

absl::StatusOr<void*> Allocator::Allocate(const Request& request) {
  if (request.freed_by_count == 0 && request.pool == Pool::kCommon &&
      !request.zeroed) {
    if (!request.stream) return Allocate(request.bytes, request.alignment);
    void* const pointer = OnStream::Allocate(
        *engine_, request.bytes, request.alignment, *request.stream);
    if (pointer != nullptr) return pointer;
  }
  return engine_->Allocate(request);
}

absl::Status Allocator::Deallocate(void* pointer) {
  if (Plain::Deallocate(*engine_, pointer) == 0) [[likely]]
    return absl::OkStatus();
  return engine_->Deallocate(pointer, std::nullopt);
}

absl::StatusOr<Allocation> Allocator::Find(const void* pointer) const {
  return engine_->Find(internal::AddressOf(pointer));
}

absl::Status Allocator::Resize(void* pointer, size_t bytes) {
  return engine_->Resize(pointer, bytes);
}

absl::StatusOr<void*> Allocator::Reallocate(void* pointer, size_t bytes,
                                            size_t alignment) {
  if (!host_accessible()) {
    return MakeError(
        Error::kInvalidArgument,
        "only host memory can be reallocated; resize it, or copy it yourself");
  }
  return engine_->Reallocate(pointer, bytes, alignment);
}

absl::Status Allocator::DeallocateOnStream(void* pointer, Stream stream) {
  if (OnStream::Deallocate(*engine_, pointer, stream) == 0) [[likely]]
    return absl::OkStatus();
  return engine_->Deallocate(pointer, stream);
}

absl::Status Allocator::RecordStream(void* pointer, Stream stream) {
  return engine_->RecordStream(pointer, stream);
}

absl::StatusOr<Pool> Allocator::CreatePool() { return engine_->CreatePool(); }

absl::Status Allocator::ReleasePool(Pool pool) {
  return engine_->ReleasePool(pool);
}

absl::Status Allocator::AllocateAt(void* pointer, const Request& request) {
  return engine_->AllocateAt(pointer, request);
}

void Allocator::BeginCapture() { engine_->BeginCapture(); }

void Allocator::EndCapture() { engine_->EndCapture(); }

uint64_t Allocator::timing_count() const { return engine_->timing_count(); }

void Allocator::AdvanceSafeFrontier(uint64_t count) {
  engine_->AdvanceSafeFrontier(count);
}

uint64_t Allocator::Trim(uint64_t target_bytes) {
  return Raw(engine_->Trim(Bytes{target_bytes}));
}

absl::Status Allocator::SetLimit(uint64_t bytes) {
  return engine_->SetLimit(Bytes{bytes});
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

void Allocator::WatchMemory(MemoryWatcher watcher) {
  engine_->WatchMemory(std::move(watcher));
}

const Options& Allocator::options() const { return engine_->options(); }

bool Allocator::host_accessible() const {
  return engine_->supply().host_accessible();
}

}  // namespace bfc
