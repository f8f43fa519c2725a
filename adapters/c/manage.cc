// The calls of the C ABI that create, configure and inspect an allocator.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "adapters/c/handle.h"
#include "adapters/create.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/base/name_hints.h"
#include "allocator/base/version.h"
#include "allocator/error.h"
#include "allocator/op_scope.h"
#include "allocator/stats.h"
#include "allocator/threads/thread_state.h"
#include "bfc/bfc.h"
#include "dump/formats/encoding.h"
#include "dump/formats/memory_dump.h"

namespace {

using bfc::Allocator;
using bfc::internal::Guarded;

// Fills as much of the caller's struct as both sides know of.
template <typename Struct>
absl::Status CopyOut(Struct value, Struct* out) {
  if (out == nullptr || out->struct_size < sizeof(out->struct_size)) {
    return absl::InvalidArgumentError(
        "pass a struct whose struct_size is set to its size");
  }
  value.struct_size = out->struct_size;
  std::memcpy(out, &value, std::min(sizeof(value), out->struct_size));
  return absl::OkStatus();
}

}  // namespace

bfc_allocator* bfc::internal::NewHandle(
    absl::StatusOr<std::unique_ptr<Allocator>> allocator) {
  if (Report(allocator.status()) != BFC_OK) return nullptr;
  if ((*allocator)->options().timestamps) {
    Report(absl::InvalidArgumentError(
        "option timestamps: only the C++ API can advance the safe frontier"));
    return nullptr;
  }
  return new bfc_allocator{EngineOf(**allocator), *std::move(allocator)};
}

bfc_allocator* bfc_create(const char* options, char* error, size_t error_size) {
  bfc_allocator* handle = nullptr;
  try {
    handle = bfc::internal::NewHandle(
        bfc::CreateAllocator(options == nullptr ? "" : options));
  } catch (const std::bad_alloc&) {
    bfc::internal::Report(
        bfc::MakeError(bfc::Error::kOutOfMemory, "on the host"));
  }
  const char* message = "";
  if (handle == nullptr) bfc_last_error(&message);
  if (error != nullptr) std::snprintf(error, error_size, "%s", message);
  return handle;
}

void bfc_destroy(bfc_allocator* allocator) { delete allocator; }

int bfc_get_allocation(bfc_allocator* allocator, const void* pointer,
                       bfc_allocation* allocation) {
  return Guarded(allocator, [&](Allocator& target) {
    const absl::StatusOr<bfc::Allocation> found = target.Find(pointer);
    if (!found.ok()) return found.status();
    return CopyOut({.requested_bytes = found->requested_bytes,
                    .allocated_bytes = found->allocated_bytes,
                    .id = found->id},
                   allocation);
  });
}

size_t bfc_trim(bfc_allocator* allocator) { return bfc_trim_to(allocator, 0); }

size_t bfc_trim_to(bfc_allocator* allocator, size_t target_bytes) {
  size_t released = 0;
  Guarded(allocator, [&](Allocator& target) {
    released = target.Trim(target_bytes);
    return absl::OkStatus();
  });
  return released;
}

int bfc_set_limit(bfc_allocator* allocator, size_t bytes) {
  return Guarded(allocator,
                 [&](Allocator& target) { return target.SetLimit(bytes); });
}

int bfc_get_stats(bfc_allocator* allocator, bfc_stats* stats) {
  return Guarded(allocator, [&](Allocator& target) {
    const bfc::Stats now = target.stats();
    return CopyOut({.allocations = now.allocations,
                    .frees = now.frees,
                    .failed_allocations = now.failed_allocations,
                    .requested_bytes = now.requested_bytes,
                    .bytes_in_use = now.bytes_in_use,
                    .pool_bytes = now.pool_bytes,
                    .limit_bytes = now.limit_bytes,
                    .pending_bytes = now.pending_bytes,
                    .largest_free_bytes = now.largest_free_bytes,
                    .peak_requested_bytes = now.peak_requested_bytes,
                    .peak_bytes_in_use = now.peak_bytes_in_use,
                    .peak_pool_bytes = now.peak_pool_bytes,
                    .largest_alloc_size = now.largest_alloc_size,
                    .page_size = now.page_size,
                    .pages_committed = now.pages_committed,
                    .pages_released = now.pages_released,
                    .pages_moved = now.pages_moved,
                    .metadata_bytes = now.metadata_bytes,
                    .shards = now.shards},
                   stats);
  });
}

void bfc_reset_peaks(bfc_allocator* allocator) {
  if (allocator != nullptr) allocator->allocator->ResetPeaks();
}

int bfc_is_host_accessible(bfc_allocator* allocator) {
  return allocator != nullptr && allocator->allocator->host_accessible();
}

int bfc_write_dump(bfc_allocator* allocator, const char* path) {
  return Guarded(allocator, [&](Allocator& target) {
    if (path == nullptr) return absl::InvalidArgumentError("the path is NULL");
    return bfc::WriteMemoryDump(target.Snapshot(), path,
                                bfc::Encoding::kBinary);
  });
}

void bfc_set_scope(const char* op_name, uint64_t step_id) try {
  bfc::OpLabel& label = bfc::internal::ThreadState::Current().label;
  label = {bfc::OpName(), step_id};
  if (op_name != nullptr) label.op_name = bfc::internal::NameOf(op_name);
} catch (const std::bad_alloc&) {
  return;  // The allocations stay unnamed.
}

int bfc_create_pool(bfc_allocator* allocator, bfc_pool* pool) {
  return Guarded(allocator, [&](Allocator& target) {
    if (pool == nullptr) return absl::InvalidArgumentError("the pool is NULL");
    const absl::StatusOr<bfc::Pool> created = target.CreatePool();
    if (created.ok()) *pool = static_cast<bfc_pool>(*created);
    return created.status();
  });
}

int bfc_release_pool(bfc_allocator* allocator, bfc_pool pool) {
  return Guarded(allocator, [&](Allocator& target) {
    return target.ReleasePool(bfc::Pool{pool});
  });
}

void bfc_begin_capture(bfc_allocator* allocator) {
  if (allocator != nullptr) allocator->allocator->BeginCapture();
}

void bfc_end_capture(bfc_allocator* allocator) {
  if (allocator != nullptr) allocator->allocator->EndCapture();
}

int bfc_watch_memory(bfc_allocator* allocator, bfc_memory_watcher watcher,
                     void* context) {
  return Guarded(allocator, [&](Allocator& target) {
    bfc::MemoryWatcher forward;
    if (watcher != nullptr) {
      forward = [=](uintptr_t address, size_t bytes, bfc::MemoryChange change,
                    bfc::Pool pool) {
        watcher(context, reinterpret_cast<void*>(address), bytes,
                static_cast<int>(change), static_cast<bfc_pool>(pool));
      };
    }
    target.WatchMemory(std::move(forward));
    return absl::OkStatus();
  });
}

const char* bfc_version() { return bfc::kVersion; }
