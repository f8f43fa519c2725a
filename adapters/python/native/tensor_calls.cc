// The engine's side of glue/torch_cuda/engine_calls.h.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "adapters/c/handle.h"
#include "adapters/python/glue/torch_cuda/engine_calls.h"
#include "adapters/python/native/tally.h"
#include "allocator/allocation.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/fast_path.h"
#include "allocator/error.h"
#include "allocator/options.h"
#include "bfc/bfc.h"

namespace bfc::glue {

using internal::Engine;
using internal::Guarded;

class Tensors {
 public:
  void Wait(const Block& block) {
    const std::lock_guard lock(mutex_);
    waiting_.emplace(block.address, block);
    has_waiting_ = true;
    tally.FreeAndWait(block.requested_bytes);
  }

  // Empty if it was not a tensor's.
  std::optional<Block> Settle(void* address) {
    const std::lock_guard lock(mutex_);
    const auto entry = waiting_.extract(address);
    if (entry.empty()) return std::nullopt;
    has_waiting_ = !waiting_.empty();
    tally.Settle(entry.mapped().requested_bytes);
    return entry.mapped();
  }

  void VisitWaiting(Visitor visit, void* context) {
    const std::lock_guard lock(mutex_);
    for (const auto& [address, block] : waiting_) visit(context, block);
  }

  bool has_waiting() const { return has_waiting_; }

  Engine* engine = nullptr;
  Tally tally;

 private:
  std::mutex mutex_;
  // What the engine forgets of a shared block at its free.
  std::unordered_map<void*, Block> waiting_;
  std::atomic<bool> has_waiting_ = false;
};

namespace {

Stream AsStream(void* stream) {
  return Stream{reinterpret_cast<uintptr_t>(stream)};
}

Block BlockOf(const Allocation& allocation) {
  return {
      .address = reinterpret_cast<void*>(allocation.address),
      .requested_bytes = allocation.requested_bytes,
      .stream = reinterpret_cast<void*>(allocation.stream.value_or(Stream{})),
      .pool = static_cast<bfc_pool>(allocation.pool),
      .id = allocation.id,
      .shared = allocation.shared};
}

Block StretchOf(uintptr_t address, size_t bytes, Pool pool) {
  return {.address = reinterpret_cast<void*>(address),
          .requested_bytes = bytes,
          .pool = static_cast<bfc_pool>(pool)};
}

struct GiveUp {
  static void* Allocate(Engine&, size_t, size_t, Stream) { return nullptr; }
};

absl::StatusOr<void*> Allocate(Engine& engine, const Block& wanted,
                               bool last_try) {
  const Request request = {.bytes = wanted.requested_bytes,
                           .alignment = kBlockUnit,
                           .stream = AsStream(wanted.stream),
                           .pool = Pool{wanted.pool}};
  if (wanted.address != nullptr) {
    absl::Status status = engine.AllocateAt(wanted.address, request);
    if (!status.ok()) return status;
    return wanted.address;
  }
  if (last_try) return engine.Allocate(request);
  absl::StatusOr<void*> address = engine.AllocateQuietly(request);
  if (!address.ok() || *address != nullptr) return address;
  return MakeError(Error::kOutOfMemory, "there is no room yet");
}

}  // namespace

bool bfc_python_is_paged(bfc_allocator* allocator) {
  return allocator->engine.options().growth == Growth::kPaged;
}

Tensors* bfc_python_tensors_new() { return new Tensors; }

void bfc_python_tensors_attach(Tensors* tensors, bfc_allocator* allocator,
                               Listener listen, void* context) {
  tensors->engine = &allocator->engine;
  // PyTorch's own allocator, too, records its events at the free.
  tensors->engine->TrustStreams();
  tensors->engine->WatchMemory(
      [=](uintptr_t address, size_t bytes, MemoryChange change, Pool pool) {
        std::optional<Block> block = StretchOf(address, bytes, pool);
        if (change == MemoryChange::kSettled) {
          block = tensors->Settle(block->address);
        }
        if (!block) return;
        listen(context, static_cast<bfc_memory_change>(change), *block);
      });
}

void* bfc_python_tensors_try_allocate(Tensors* tensors, size_t bytes,
                                      void* stream) {
  void* const address = internal::FastPath<GiveUp, Stream>::Allocate(
      *tensors->engine, bytes, kBlockUnit, AsStream(stream));
  if (address != nullptr) [[likely]]
    tensors->tally.Allocate(bytes);
  return address;
}

bool bfc_python_tensors_try_free(Tensors* tensors, void* address) {
  const size_t requested_bytes =
      Raw(internal::FastPath<GiveUp>::TryDeallocate(*tensors->engine, address));
  if (requested_bytes == 0) [[unlikely]]
    return false;
  tensors->tally.Free(requested_bytes);
  return true;
}

void* bfc_python_tensors_allocate(Tensors* tensors, const Block& request,
                                  bool last_try) {
  void* address = nullptr;
  Guarded([&] {
    const absl::StatusOr<void*> result =
        Allocate(*tensors->engine, request, last_try);
    address = result.value_or(nullptr);
    if (address != nullptr) tensors->tally.Allocate(request.requested_bytes);
    return result.status();
  });
  return address;
}

bool bfc_python_tensors_find(Tensors* tensors, const void* address,
                             Block& block) {
  if (!tensors->engine->MayOwn(internal::AddressOf(address))) return false;
  const absl::StatusOr<Allocation> found =
      tensors->engine->Find(internal::AddressOf(address));
  if (found.ok()) block = BlockOf(*found);
  return found.ok();
}

bool bfc_python_tensors_free(Tensors* tensors, const Block& block) {
  return Guarded([&] {
           // First, as it may settle before Deallocate() returns.
           block.shared ? tensors->Wait(block)
                        : tensors->tally.Free(block.requested_bytes);
           return tensors->engine->Deallocate(block.address, std::nullopt);
         }) == BFC_OK;
}

void bfc_python_tensors_poll(Tensors* tensors) {
  if (tensors->has_waiting()) tensors->engine->PollStreams();
}

void bfc_python_tensors_walk_held(Tensors* tensors, Visitor visit,
                                  void* context) {
  tensors->engine->WalkHeld([&](internal::Extent held, Pool pool) {
    visit(context, StretchOf(Raw(held.begin), Raw(held.size()), pool));
  });
}

void bfc_python_tensors_walk(Tensors* tensors, BlockState state, Visitor visit,
                             void* context) {
  if (state == BlockState::kWaiting) {
    return tensors->VisitWaiting(visit, context);
  }
  tensors->engine->WalkLive(
      [&](const Allocation& live) { visit(context, BlockOf(live)); });
}

void bfc_python_tensors_count(Tensors* tensors, BlockState state,
                              size_t requested_bytes) {
  switch (state) {
    case BlockState::kLive:
      return tensors->tally.Allocate(requested_bytes);
    case BlockState::kWaiting:
      return tensors->tally.FreeAndWait(requested_bytes);
    case BlockState::kSettled:
      return tensors->tally.Settle(requested_bytes);
  }
}

void bfc_python_tensors_read(Tensors* tensors, Counts& counts) {
  counts = tensors->tally.Read();
}

void bfc_python_tensors_reset_peaks(Tensors* tensors) {
  tensors->tally.ResetPeaks();
}

void bfc_python_tensors_reset_totals(Tensors* tensors) {
  tensors->tally.ResetTotals();
}

}  // namespace bfc::glue
