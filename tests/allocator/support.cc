#include "tests/allocator/support.h"

#include <bit>
#include <cstdint>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/allocator.h"

namespace bfc::test {
namespace {

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  Must(result.status());
  return *std::move(result);
}

std::string_view ChunkFault(const Chunk& chunk) {
  if (chunk.size == 0 || (chunk.address | chunk.size) % 256 != 0) {
    return "not whole granules";
  }
  if (!chunk.in_use) {
    return chunk.requested_size != 0 ? "free, with a requested size" : "";
  }
  if (chunk.requested_size == 0 || chunk.requested_size > chunk.size) {
    return "impossible requested size";
  }
  if (chunk.freed_at_count != 0) return "in use, with freed_at_count";
  return chunk.action_count == 0 ? "in use, with no action_count" : "";
}

std::string TilingFault(const State& state) {
  const bool paged = state.stated.page_size.has_value();
  // PyTorch's pages of 20 MiB lie at multiples of 2 MiB.
  uint64_t page_size = state.stated.page_size.value_or(1);
  if (!std::has_single_bit(page_size)) page_size = MiB(2);
  auto chunk = state.chunks.begin();
  uint64_t end = 0;
  for (const Region& region : state.regions) {
    if (region.address < end) return "regions overlap";
    end = region.address;
    bool after_free = false;
    for (; chunk != state.chunks.end() &&
           chunk->address < region.address + region.size;
         ++chunk) {
      const bool free = !chunk->in_use && !chunk->pending();
      std::string_view fault = ChunkFault(*chunk);
      if (chunk->address < end) {
        fault = "overlaps";
      } else if (chunk->address == end) {
        if (free && after_free) fault = "not coalesced";
      } else if (!paged || (chunk->address | end) % page_size != 0) {
        fault = "follows a gap that is not released pages";
      }
      if (!fault.empty()) return absl::StrCat(chunk->address, ": ", fault);
      end = chunk->end();
      after_free = free;
    }
    if (end != region.address + region.size) return "a region is not filled";
  }
  return chunk == state.chunks.end() ? "" : "a chunk is in no region";
}

}  // namespace

std::unique_ptr<Allocator> MustCreate(std::string_view options, Hooks hooks) {
  return Must(internal::NewAllocator(
      Must(ParseOptions(options, {.backing = BackingKind::kSimulated})),
      std::move(hooks)));
}

void* MustAllocate(Allocator& allocator, const Request& request) {
  return Must(allocator.Allocate(request));
}

void* MustAllocate(Allocator& allocator, size_t bytes, size_t alignment) {
  return Must(allocator.Allocate(bytes, alignment));
}

void MustFree(Allocator& allocator, void* pointer) {
  Must(allocator.Deallocate(pointer));
}

std::string Audit(const State& state) {
  if (std::string fault = TilingFault(state); !fault.empty()) return fault;
  const Figures summed = FiguresOf(state);
  const Figures& stated = state.stated;
  if (summed.bytes_in_use != stated.bytes_in_use) return "bytes in use differ";
  if (summed.free_bytes != stated.free_bytes) return "free bytes differ";
  if (summed.padding_bytes != stated.padding_bytes) return "padding differs";
  if (summed.largest_free_bytes != stated.largest_free_bytes) {
    return "the largest free chunk differs";
  }
  if (summed.bytes_in_use->low > state.peak_bytes_in_use)
    return "over the peak";
  const uint64_t pool = summed.bytes_in_use->low + summed.free_bytes->low;
  return pool > stated.limit_bytes->low ? "over the limit" : "";
}

std::string Audit(const Allocator& allocator) {
  const State state = allocator.Snapshot();
  if (std::string fault = Audit(state); !fault.empty()) return fault;
  const Stats stats = allocator.stats();
  std::set<uint64_t> ids;
  uint64_t pending = 0;
  for (const Chunk& chunk : state.chunks) {
    if (chunk.pending()) pending += chunk.size;
    if (!chunk.in_use) continue;
    const auto found = allocator.Find(reinterpret_cast<void*>(chunk.address));
    if (!found.ok() || found->allocated_bytes != chunk.size) {
      return "a live chunk cannot be found";
    }
    ids.insert(found->id);
  }
  if (ids.size() != stats.allocations - stats.frees)
    return "live counts differ";
  if (pending != stats.pending_bytes) return "pending bytes differ";
  const uint64_t pages = stats.pages_committed - stats.pages_released;
  if (stats.page_size != 0 && pages * stats.page_size != stats.pool_bytes) {
    return "page counts differ";
  }
  return stats.pool_bytes > stats.peak_pool_bytes ? "over the pool's peak" : "";
}

}  // namespace bfc::test
