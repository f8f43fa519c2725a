// How a call is checked, and how a request escalates: the engine's own attempt,
// then the callback and the wait, and last an explained failure.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/allocation.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/error.h"
#include "allocator/base/units.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/misuse.h"
#include "allocator/engine/snapshot.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {
namespace {

// A request that a callback makes calls no callback.
class InCallback {
 public:
  InCallback() { self_.in_callback = true; }
  ~InCallback() { self_.in_callback = false; }

 private:
  ThreadState& self_ = ThreadState::Current();
};

// Tells a callback that helps from one that only claims to.
class Progress {
 public:
  bool Continues(const Stats& stats) {
    // Freed bytes count once while they are pending, and twice when safe.
    const auto room = static_cast<int64_t>(
        2 * (stats.limit_bytes - stats.bytes_in_use) - stats.pending_bytes);
    const bool freed = std::exchange(frees_, stats.frees) != stats.frees;
    if (room > most_room_) {
      most_room_ = room;
      return true;
    }
    // Another thread may have taken what it freed.
    return freed && ++rounds_in_vain_ <= kMostRoundsInVain;
  }

 private:
  static constexpr int kMostRoundsInVain = 1000;

  int64_t most_room_ = -1;
  uint64_t frees_ = 0;
  int rounds_in_vain_ = 0;
};

void Zero(Extent buffer) {
  std::vector<Extent> known =
      std::exchange(ThreadState::Current().known_zeros, {});
  std::ranges::sort(known, {}, &Extent::begin);
  const auto write_up_to = [&](Address end) {
    const Extent part = buffer.Within({buffer.begin, end});
    if (!part.empty()) std::memset(PointerTo(part.begin), 0, Raw(part.size()));
  };
  for (const Extent zeros : known) {
    if (zeros.empty()) continue;
    write_up_to(zeros.begin);
    buffer.begin = std::max(buffer.begin, zeros.end);
  }
  write_up_to(buffer.end);
}

// The headline, but for the causes that a state's figures do not show.
std::string Explain(const Request& request, const Figures& figures,
                    bool capturing) {
  const Verdict verdict = Judge(figures);
  if (capturing &&
      (verdict == Verdict::kFits || verdict == Verdict::kFragmentation)) {
    return absl::StrCat("The request for ", FormatSize(request.bytes),
                        " came during a graph's capture, when the ",
                        FormatSize(figures.free_bytes->low),
                        " that is idle cannot be moved. Trim before the "
                        "capture, as empty_cache() does.");
  }
  if (verdict == Verdict::kFits && Bytes{request.alignment} > kGranule) {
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

absl::Status Engine::Prepare(Request& request) const {
  if (request.stream) request.stream = device_.Identify(*request.stream);
  if (request.zeroed && !supply_.host_accessible()) {
    return MakeError(Error::kInvalidArgument,
                     "only host memory can be had zeroed");
  }
  return CheckRequest(request);
}

absl::Status Engine::Deallocate(void* pointer,
                                std::optional<Stream> stream) try {
  if (pointer == nullptr) return absl::OkStatus();
  if (checked()) return FreeChecked(AddressOf(pointer));
  if (stream) stream = device_.Identify(*stream);
  return Free(AddressOf(pointer), stream);
} catch (const std::bad_alloc&) {
  return NoHostMemoryError();
}

absl::Status Engine::RecordStream(void* pointer, Stream stream) try {
  if (checked() && pointer != nullptr) return Find(AddressOf(pointer)).status();
  return AddStream(AddressOf(pointer), device_.Identify(stream));
} catch (const std::bad_alloc&) {
  return NoHostMemoryError();
}

absl::Status Engine::AllocateAt(void* pointer, Request request) try {
  if (absl::Status status = Prepare(request); !status.ok()) return status;
  if (checked() || request.zeroed) {
    return MakeError(
        Error::kInvalidArgument,
        "a buffer at a given address can be neither checked nor zeroed");
  }
  return AttemptAt(AddressOf(pointer), request);
} catch (const std::bad_alloc&) {
  return NoHostMemoryError();
}

absl::Status Engine::AttemptAt(Address /*address*/,
                               const Request& /*request*/) {
  return MakeError(Error::kInvalidArgument,
                   "this policy cannot allocate at a given address");
}

absl::StatusOr<void*> Engine::AllocateQuietly(Request request) try {
  if (absl::Status status = Prepare(request); !status.ok()) return status;
  if (request.bytes == 0 || checked()) return nullptr;
  const absl::StatusOr<Address> address = Attempt(request, [](const Arena*) {});
  if (!address.ok()) return address.status();
  return PointerTo(*address);
} catch (const std::bad_alloc&) {
  return NoHostMemoryError();
}

absl::StatusOr<void*> Engine::Allocate(Request request) try {
  if (absl::Status status = Prepare(request); !status.ok()) return status;
  if (request.bytes == 0) return nullptr;
  absl::StatusOr<Address> address =
      checked() ? AllocateChecked(request) : Escalate(request);
  if (!address.ok()) return std::move(address).status();
  if (request.zeroed) Zero(Extent::At(*address, Bytes{request.bytes}));
  return PointerTo(*address);
} catch (const std::bad_alloc&) {
  return NoHostMemoryError();
}

absl::StatusOr<Address> Engine::Escalate(const Request& request) {
  absl::StatusOr<Address> address = kNoAddress;
  const auto unplaced = [&] { return address.ok() && *address == kNoAddress; };
  if (on_pressure_) address = AttemptWithCallback(request);
  if (options_.wait.count() > 0 && unplaced())
    address = AttemptUntilDeadline(request);
  return unplaced() ? AttemptOrFail(request) : address;
}

absl::StatusOr<Address> Engine::AttemptWithCallback(const Request& request) {
  if (ThreadState::Current().in_callback) return kNoAddress;
  const InCallback in_callback;
  Progress progress;
  for (;;) {
    bool ask = false;
    absl::StatusOr<Address> address = Attempt(request, [&](const Arena*) {
      ask = progress.Continues(StatsLocked());
    });
    if (!ask || !on_pressure_(request.bytes)) return address;
  }
}

// Polls, so that no free ever has to look for someone to wake.
absl::StatusOr<Address> Engine::AttemptUntilDeadline(const Request& request) {
  using Clock = std::chrono::steady_clock;
  std::optional<Clock::time_point> deadline;
  Clock::duration pause = std::chrono::microseconds(50);
  for (;;) {
    bool could_fit = false;
    absl::StatusOr<Address> address = Attempt(request, [&](const Arena*) {
      could_fit = Bytes{request.bytes} <= supply_.limit();
    });
    if (!could_fit) return address;
    const Clock::time_point now = Clock::now();
    if (!deadline) deadline = now + options_.wait;
    if (now >= *deadline) return address;
    std::this_thread::sleep_for(std::min(pause, *deadline - now));
    pause = std::min<Clock::duration>(2 * pause, std::chrono::milliseconds(2));
  }
}

absl::StatusOr<Address> Engine::AttemptOrFail(const Request& request) {
  struct Scene {
    std::string fault;
    State state;
    bool report = false;
    std::vector<ArenaCopy> copies;
    std::function<void(const State&)> on_first_failure;
  };
  std::unique_ptr<Scene> scene;
  absl::StatusOr<Address> address = Attempt(request, [&](const Arena* home) {
    scene = std::make_unique<Scene>(supply_.TakeFault());
    if (!scene->fault.empty()) {
      ++failed_allocations_;
      return;
    }
    NoteFailureLocked(request, home);
    scene->state = SummaryLocked();
    scene->report = (on_failure_ || on_first_failure_) &&
                    !ThreadState::Current().in_callback;
    if (!scene->report) return;
    scene->copies = CopyArenas();
    scene->on_first_failure = std::exchange(on_first_failure_, nullptr);
  });
  if (scene == nullptr) return address;
  if (!scene->fault.empty()) return MakeError(Error::kOther, scene->fault);
  if (scene->report) {
    AddChunksToState(scene->copies, scene->state);
    const InCallback in_callback;
    if (scene->on_first_failure) scene->on_first_failure(scene->state);
    if (on_failure_) on_failure_(scene->state);
  }
  return MakeError(Error::kOutOfMemory,
                   Explain(request, scene->state.stated, device_.capturing()));
}

void Engine::NoteFailureLocked(const Request& request, const Arena* home) {
  const OpName op_name = ThreadState::Current().label.op_name;
  ++failed_allocations_;
  failure_ = {.home = home,
              .allocations = home != nullptr ? home->allocations()
                                             : StatsLocked().allocations,
              .size = RoundUp(Bytes{request.bytes}, kGranule),
              .op_name = op_name,
              .backing_refused = supply_.ledger().refused};
  if (!recording()) return;
  const std::vector<JournalPage*> pages = JournalPages();
  pages.front()->Append({JournalEntry::Kind::kFail, 0, request.bytes, op_name,
                         request.alignment, request.stream},
                        /*timed=*/pages.size() > 1);
  CutJournalLocked();  // The job may be about to die.
}

}  // namespace bfc::internal
