// The calls that look at a whole engine, or listen to it.
#include "allocator/engine/engine.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "allocator/base/allocation.h"
#include "allocator/base/error.h"
#include "allocator/base/extent.h"
#include "allocator/base/options.h"
#include "allocator/base/stats.h"
#include "allocator/base/units.h"
#include "allocator/engine/checker.h"
#include "allocator/engine/journal.h"
#include "allocator/engine/snapshot.h"
#include "allocator/platform/fork_guard.h"
#include "allocator/platform/memcheck.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"

namespace bfc::internal {

namespace {

// Under memcheck too, which sees buffers only as the checker announces them.
bool NeedsChecker(const Options& options, const Supply& supply) {
  return options.check || (UnderMemcheck() && supply.host_accessible() &&
                           supply.events() == nullptr && !options.timestamps);
}

}  // namespace

// Holds all locks while it lives.
class Engine::Everything {
 public:
  explicit Everything(Engine& engine) : engine_(engine) { engine.LockAll(); }
  ~Everything() { engine_.UnlockAll(); }
  Everything(const Everything&) = delete;
  Everything& operator=(const Everything&) = delete;

 private:
  Engine& engine_;
};

Engine::Engine(const Options& options, Hooks hooks)
    : options_(options),
      supply_(std::move(hooks.backing), Bytes{*options.limit},
              Bytes{options.page_size.value_or(Raw(kGranule))}),
      device_(supply_.events()),
      checker_(NeedsChecker(options, supply_) ? std::make_unique<Checker>()
                                              : nullptr),
      on_pressure_(std::move(hooks.on_pressure)),
      on_failure_(std::move(hooks.on_failure)),
      on_first_failure_(std::move(hooks.on_first_failure)) {}

Engine::~Engine() = default;

void Engine::Stop() {
  if (checked()) {
    while (checker_->TakeOldest(kNoBytes)) {
    }
    const absl::Status finding = checker_->TakeFinding();
    if (!finding.ok())
      std::fprintf(stderr, "bfc: %s\n", std::string(finding.message()).c_str());
  }
  LeaveForkGuard(this);
  supply_.SetWatcher(nullptr);
  if (!device_.has_streams() || supply_.ledger().held == kNoBytes) return;
  constexpr int kTries = 3;
  for (int tries = 0; tries < kTries; ++tries) {
    if (device_.events().SynchronizeAll()) return;
  }
  supply_.Abandon();
}

absl::Status Engine::SetLimit(Bytes limit) {
  if (options_.growth == Growth::kFixed) {
    return MakeError(Error::kInvalidArgument,
                     "the limit of growth=fixed cannot change");
  }
  if (limit == kNoBytes) {
    return MakeError(Error::kInvalidArgument, "the limit must be above 0");
  }
  StopKeepingBack();
  return ChangeLimit(std::min(limit, kMaxBytes));
}

Bytes Engine::Trim(Bytes target) {
  StopKeepingBack();
  return ReleaseDownTo(target);
}

Stats Engine::GetStats() {
  const Everything locked(*this);
  Stats stats = StatsLocked();
  if (checked()) checker_->Discount(stats);
  return stats;
}

Stats Engine::StatsLocked() {
  const Supply::Ledger ledger = supply_.ledger();
  Stats stats{
      .failed_allocations = failed_allocations_,
      .pool_bytes = Raw(ledger.held),
      .limit_bytes = Raw(ledger.limit),
      .peak_pool_bytes = Raw(ledger.peak_held),
      .page_size = options_.page_size.value_or(0),
      .pages_committed = Raw(ledger.committed),
      .pages_released = Raw(ledger.released),
      .pages_moved = Raw(ledger.moved),
  };
  AddStats(stats);
  return stats;
}

void Engine::ResetPeaks() {
  const Everything locked(*this);
  ResetOwnPeaks();
  supply_.ResetPeak();
}

State Engine::Snapshot() {
  State state;
  std::vector<ArenaCopy> copies;
  {
    const Everything locked(*this);
    state = SummaryLocked();
    copies = CopyArenas();
  }
  AddChunksToState(copies, state);
  return state;
}

State Engine::SummaryLocked() {
  const Stats stats = StatsLocked();
  State state;
  state.allocator_name = options_.name;
  state.framework = Framework::kBfc;
  state.num_allocs = stats.allocations;
  state.peak_bytes_in_use = stats.peak_bytes_in_use;
  state.largest_alloc_size = stats.largest_alloc_size;

  Figures& figures = state.stated;
  figures.bytes_in_use = ByteRange::Exactly(stats.bytes_in_use);
  figures.free_bytes =
      ByteRange::Exactly(stats.pool_bytes - stats.bytes_in_use);
  figures.largest_free_bytes = ByteRange::Exactly(stats.largest_free_bytes);
  figures.padding_bytes =
      ByteRange::Exactly(stats.bytes_in_use - stats.requested_bytes);
  figures.limit_bytes = ByteRange::Exactly(stats.limit_bytes);
  figures.page_size = options_.page_size;
  if (failure_ && failure_->allocations == (failure_->home != nullptr
                                                ? failure_->home->allocations()
                                                : stats.allocations)) {
    figures.failed_request_bytes = ByteRange::Exactly(Raw(failure_->size));
    figures.backing_refused = failure_->backing_refused;
    state.failed_op_name = failure_->op_name.text();
  }
  AddFigures(figures);
  return state;
}

void Engine::AddObserver(Observer* observer) {
  const Everything locked(*this);
  VisitLive([&](const Allocation& live) { observer->OnAlreadyLive(live); });
  observers_.push_back(observer);
  ListenersChanged();
}

void Engine::RemoveObserver(Observer* observer) {
  const Everything locked(*this);
  std::erase(observers_, observer);
  ListenersChanged();
}

void Engine::WalkHeld(absl::FunctionRef<void(Extent, Pool)> visit) {
  const Everything locked(*this);
  VisitHeld(visit);
}

void Engine::WalkLive(absl::FunctionRef<void(const Allocation&)> visit) {
  const Everything locked(*this);
  VisitLive(visit);
}

void Engine::WatchMemory(MemoryWatcher watcher) {
  const Everything locked(*this);
  supply_.SetWatcher(std::move(watcher));
  VisitHeld([&](Extent extent, Pool pool) {
    supply_.Tell(extent, MemoryChange::kHeld, pool);
  });
}

void Engine::StartJournal(const std::shared_ptr<JournalQueue>& queue) {
  const Everything locked(*this);
  CutJournalLocked();
  journals_.push_back(queue);
  ListenersChanged();
  JournalPage page;
  VisitLive([&](const Allocation& live) {
    page.Append(JournalEntry::Kind::kLiveAtStart, live);
  });
  JournalPage* const only = &page;
  queue->Push({&only, 1}, /*copy=*/false);
}

void Engine::StopJournal(const std::shared_ptr<JournalQueue>& queue) {
  const Everything locked(*this);
  CutJournalLocked();
  std::erase(journals_, queue);
  ListenersChanged();
}

void Engine::CutJournal(bool wait) {
  std::vector<std::shared_ptr<JournalQueue>> queues;
  {
    const Everything locked(*this);
    CutJournalLocked();
    if (wait) queues = journals_;
  }
  for (const auto& queue : queues) queue->WaitForRoom();
}

void Engine::CutJournalLocked() {
  const std::vector<JournalPage*> pages = JournalPages();
  if (std::ranges::all_of(pages, [](const JournalPage* page) {
        return page->entries.empty() && !page->lost_some;
      })) {
    return;
  }
  for (const auto& queue : journals_) {
    queue->Push(pages, /*copy=*/queue != journals_.back());
  }
  for (JournalPage* page : pages) {
    page->entries.clear();
    page->lost_some = false;
  }
}

void Engine::LockForFork() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  LockAll();
  if (checked()) checker_->mutex().Lock();
  PrepareForFork();
}

void Engine::UnlockAfterFork(bool in_child) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  if (checked()) checker_->mutex().Unlock();
  RecoverFromFork(in_child);
  if (in_child) {
    journals_.clear();  // Their recorders' threads are the parent's.
    ListenersChanged();
  }
  UnlockAll();
}

}  // namespace bfc::internal
