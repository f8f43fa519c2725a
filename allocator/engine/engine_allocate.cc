// How a request escalates: its own shard, then all shards and the streams, then
// the callback and the wait, and last an explained failure.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <new>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/allocation.h"
#include "allocator/base/byte_size.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/engine/biased_lock.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/fast_path.h"
#include "allocator/engine/grower.h"
#include "allocator/engine/misuse.h"
#include "allocator/engine/shard.h"
#include "allocator/engine/shard_set.h"
#include "allocator/engine/snapshot.h"
#include "allocator/engine/thread_state.h"
#include "allocator/error.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"

namespace bfc::internal {
namespace {

// A request that a callback makes calls no callback.
class InCallback {
 public:
  explicit InCallback(ThreadState& self) : self_(self) {
    self.in_callback = true;
  }
  ~InCallback() { self_.in_callback = false; }

 private:
  ThreadState& self_;
};

// The headline, but for two causes that a state's figures do not show.
std::string Explain(const Request& request, const Figures& figures) {
  const Verdict verdict = Judge(figures);
  if (verdict == Verdict::kFits && request.alignment > kGranule) {
    return absl::StrCat("No free piece holds ", FormatSize(request.bytes),
                        " at an alignment of ", FormatSize(request.alignment),
                        ".");
  }
  if (verdict != Verdict::kRequestExceedsLimit &&
      figures.page_size > figures.limit_bytes->low) {
    return absl::StrCat("The limit of ", FormatSize(figures.limit_bytes->low),
                        " is less than one page of ",
                        FormatSize(*figures.page_size),
                        "; raise it, or lower page_size.");
  }
  return Headline(figures);
}

}  // namespace

absl::StatusOr<void*> Engine::Allocate(const Request& request) try {
  if (absl::Status status = CheckRequest(request); !status.ok()) return status;
  if (IsPerThread(commons_.options, request.stream))
    return PerThreadStreamError();
  if (request.bytes == 0) return nullptr;
  ThreadState& self = ThreadState::Current();
  if (Focus(self) && !request.stream) {
    void* pointer = TryAllocate(*this, request.bytes, request.alignment);
    if (pointer != nullptr) return pointer;
  }
  uint64_t address = AttemptAtHome(self, request);
  if (address == 0) address = RetryWithCallback(self, request);
  if (address == 0) address = RetryUntilDeadline(self, request);
  if (address == 0) return AttemptOrFail(self, request);
  return reinterpret_cast<void*>(address);
} catch (const std::bad_alloc&) {
  return MakeError(Error::kOutOfMemory,
                   "the host has no memory left for bookkeeping");
}

void* Engine::LeaveAtPeak(uint64_t address) {
  const bool settled = RaiseLoneAllowance(*thread_cache.shard);
  BiasedLock::Leave(*thread_cache.self);
  // The caller cannot free the buffer yet, so the peak is still there to see.
  if (!settled) {
    const ShardSet::AllLocked locked(shards_);
    shards_.SettlePeaks();
  }
  return reinterpret_cast<void*>(address);
}

bool Engine::RaiseLoneAllowance(Shard& shard) {
  if (commons_.shard_count != 1) return false;
  const Usage& usage = shard.arena.usage();
  auto& [bytes_in_use, requested_bytes] = shard.allowance;
  bytes_in_use = std::max(bytes_in_use, usage.bytes_in_use);
  requested_bytes = std::max(requested_bytes, usage.requested_bytes);
  return true;
}

uint64_t Engine::AttemptAtHome(ThreadState& self, const Request& request) {
  Shard& shard = shards_.Home(self);
  uint64_t address = 0;
  uint64_t grown = 0;
  bool at_peak = false;
  bool collided = shard.lock.Lock(self);
  {
    const Unlocker unlocker(shard.lock);
    if (!observers_.empty()) return 0;
    // Only another allocating thread is a reason to move.
    ThreadState* last = shard.resident.load(std::memory_order_relaxed);
    collided &= last != &self && last != nullptr;
    if (last != &self) {
      self.rival = last;
      shard.resident.store(&self, std::memory_order_release);
    }

    if (IsPlain() && !request.stream && request.alignment <= kGranule) {
      address = shard.arena.TryAllocate(request.bytes, self.label);
    }
    if (address == 0) {
      Grower* const grower = shard.grower.get();
      const uint64_t held = grower->held_bytes();
      const ChunkId id = shard.Allocate(request, self.label, {&grower, 1});
      address = shard.arena[id].address;
      grown = std::max(grower->held_bytes(), held) - held;
    }
    at_peak = shard.OverAllowance() && !RaiseLoneAllowance(shard);
  }
  if (at_peak) {
    const ShardSet::AllLocked locked(shards_);
    shards_.SettlePeaks();
  }
  if (grown > 0) shards_.TrimAbandoned(self, grown);
  if (collided) shards_.NoteCollision(self);
  return address;
}

// Requires that all shards are locked.
uint64_t Engine::AttemptEverywhere(ThreadState& self, const Request& request) {
  Shard* const home = &shards_.Home(self);
  std::vector<Shard*> order = {home};
  std::vector<Grower*> donors = {home->grower.get()};
  for (const auto& shard : shards_.all()) {
    shard->pending.Poll();
    if (shard.get() == home) continue;
    order.push_back(shard.get());
    donors.push_back(shard->grower.get());
  }
  commons_.supply.ledger().refused = false;

  if (request.bytes > commons_.supply.limit()) return 0;

  Shard* shard = nullptr;
  ChunkId id = kNoChunk;
  const auto try_in = [&](std::span<Shard* const> candidates, auto method) {
    return std::ranges::any_of(candidates, [&](Shard* each) {
      shard = each;
      id = (each->*method)(request, self.label, donors);
      return id != kNoChunk;
    });
  };
  const auto try_best_fits = [&] {
    return try_in({&home, 1}, &Shard::Allocate) ||
           try_in(std::span(order).subspan(1), &Shard::Lend);
  };
  const auto wait_for_streams = [&] {
    bool any_pending = false;
    for (Shard* each : order) {
      any_pending |= !each->pending.index().empty();
      each->pending.Drain();
    }
    return any_pending;
  };
  const bool placed = try_best_fits() ||
                      (wait_for_streams() && try_best_fits()) ||
                      try_in(order, &Shard::Scavenge);
  if (!placed) return 0;

  shards_.SettlePeaks();
  if (!observers_.empty()) {
    Allocation allocation = shard->Describe(id);
    allocation.stream = request.stream;
    for (Observer* observer : observers_) {
      observer->OnAllocate(allocation, request.alignment);
    }
  }
  return shard->arena[id].address;
}

uint64_t Engine::RetryWithCallback(ThreadState& self, const Request& request) {
  if (!on_pressure_ || self.in_callback) return 0;
  const InCallback in_callback(self);

  int64_t best_progress = -1;
  do {
    const ShardSet::AllLocked locked(shards_);
    if (const uint64_t address = AttemptEverywhere(self, request)) {
      return address;
    }
    // A callback that claims to help but does not is not asked for ever.
    const Stats stats = StatsLocked();
    // Freed bytes count once while they are pending, and twice when safe.
    const auto progress = static_cast<int64_t>(
        2 * (stats.limit_bytes - stats.bytes_in_use) - stats.pending_bytes);
    if (progress <= best_progress) break;
    best_progress = progress;
  } while (on_pressure_(request.bytes));
  return 0;
}

// Polls, so that no free ever has to look for someone to wake.
uint64_t Engine::RetryUntilDeadline(ThreadState& self, const Request& request) {
  using Clock = std::chrono::steady_clock;
  if (commons_.options.wait <= Clock::duration::zero()) return 0;
  const Clock::time_point deadline = Clock::now() + commons_.options.wait;
  Clock::duration pause = std::chrono::microseconds(50);
  while (Clock::now() < deadline) {
    {
      const ShardSet::AllLocked locked(shards_);
      if (request.bytes > commons_.supply.limit()) break;
      if (const uint64_t address = AttemptEverywhere(self, request)) {
        return address;
      }
    }
    std::this_thread::sleep_for(std::min(pause, deadline - Clock::now()));
    pause = std::min<Clock::duration>(2 * pause, std::chrono::milliseconds(2));
  }
  return 0;
}

absl::StatusOr<void*> Engine::AttemptOrFail(ThreadState& self,
                                            const Request& request) {
  const bool report = on_failure_ && !self.in_callback;
  State state;
  std::vector<ShardCopy> copies;
  {
    const ShardSet::AllLocked locked(shards_);
    if (const uint64_t address = AttemptEverywhere(self, request)) {
      return reinterpret_cast<void*>(address);
    }
    const Shard& home = shards_.Home(self);
    ++failed_allocations_;
    failure_ = {.shard = &home,
                .shard_allocations = home.arena.allocations(),
                .size = RoundUp(request.bytes, kGranule),
                .op_name = self.label.op_name,
                .backing_refused = commons_.supply.ledger().refused};
    state = SummaryLocked();
    if (report) {
      for (const auto& shard : shards_.all()) copies.emplace_back(*shard);
    }
  }
  if (report) {
    AddChunksToState(copies, state);
    const InCallback in_callback(self);
    on_failure_(state);
  }
  return MakeError(Error::kOutOfMemory, Explain(request, state.stated));
}

}  // namespace bfc::internal
