#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/backing/backing.h"
#include "allocator/engine/engine.h"
#include "allocator/error.h"
#include "allocator/options.h"
#include "allocator/state/state.h"
#include "allocator/stats.h"
#include "tests/allocator/strict_device.h"
#include "tests/allocator/support.h"
#include "tests/fuzz/targets.h"

namespace bfc::fuzz {
namespace {

// The bytes that choose the operations. After the end, every choice is 0.
class Script {
 public:
  explicit Script(std::string_view bytes) : bytes_(bytes) {}

  bool ended() const { return bytes_.empty(); }

  uint64_t Below(uint64_t bound) {
    if (ended()) return 0;
    const auto byte = static_cast<uint8_t>(bytes_.front());
    bytes_.remove_prefix(1);
    return byte % bound;
  }

  // Three times in four, at most 4 MiB. Otherwise of any magnitude.
  uint64_t Size() {
    const uint64_t scale = Below(256);
    const uint64_t digits = Below(256);
    if (scale < 192) return digits << (scale % 15);
    if (scale == 255) return UINT64_MAX - digits;
    return ((digits / 2) << (scale - 192)) - (digits % 2);
  }

  std::optional<Stream> MaybeStream() {
    const uint64_t choice = Below(6);
    return choice < 3 ? std::nullopt : std::optional(Stream{choice - 3});
  }

 private:
  std::string_view bytes_;
};

// Runs a script against one allocator, and audits it after every operation.
class Driver final : private Observer {
 public:
  explicit Driver(std::string_view script) : script_(script) {}
  // A broken promise leaves buffers live, and the allocator takes them along.
  ~Driver() override {
    live_.clear();
    work_.clear();
    captured_.clear();
    capturing_ = false;
  }

  Outcome Run(const Options& options) {
    if (!Create(options)) return Outcome::kRefused;
    while (!script_.ended()) {
      Step();
      Audit();
    }
    Drain();
    return Outcome::kAccepted;
  }

 private:
  // Work that is queued on a stream, and touches some bytes.
  struct Work {
    uintptr_t begin;
    uintptr_t end;
    Stream stream;
    uint64_t piece;
  };
  // Addresses that a graph may write to, until its pool is released.
  struct Captured {
    uintptr_t address;
    Request request;
  };
  using LiveBuffers = std::map<uintptr_t, size_t>;

  // The strict device keeps a record of each page, so it has to be small. The
  // plain simulated backing takes sizes of any magnitude, but has no streams.
  bool Create(const Options& options) {
    strict_ = script_.Below(4) != 0;
    const uint64_t traits = script_.Below(8);
    device_.orders_streams = (traits & 1) != 0;
    device_.tells_available = (traits & 2) != 0;
    device_.largest_block = (traits & 4) != 0 ? kGpuBlockBytes : 0;
    Hooks hooks = strict_ ? device_.AsHooks() : Hooks{};
    hooks.on_pressure = [this](size_t /*bytes*/) {
      if (!frees_under_pressure_ || live_.empty()) return false;
      Free();
      return true;
    };
    hooks.on_failure = [](const State& state) {
      RequireNoFault(test::Audit(state));
    };
    auto allocator = internal::NewAllocator(options, std::move(hooks));
    if (!allocator.ok()) return false;
    allocator_ = *std::move(allocator);
    if (const auto page_size = allocator_->options().page_size) {
      device_.capacity = 256 * *page_size;
    }
    device_.refuse = [this] { return ((refusals_ >>= 1) & 1) != 0; };
    device_.on_loss = [this](uintptr_t address, size_t bytes) {
      RequireUnused(address, address + bytes, {});
    };
    return true;
  }

  void Step() {
    const uint64_t choice = script_.Below(40);
    if (choice < 10) return Allocate({.bytes = script_.Size()});
    if (choice < 15) return Allocate(AnyRequest());
    if (choice < 23) return Free();
    switch (choice) {
      case 23:
        return RecordStream();
      case 24:
        return device_.Finish(Stream{script_.Below(3)}, 2);
      case 25:
        return allocator_->AdvanceSafeFrontier(script_.Below(256));
      case 26:
        return Trim();
      case 27:
        return allocator_->SetLimit(script_.Size()).IgnoreError();
      case 28:
        return FreeWrongly();
      case 29:
        refusals_ = 2 * script_.Below(256);
        return;
      case 30:
        return ToggleObserver();
      case 31:
        return CreateOrReleasePool();
      case 32:
        return ToggleCapture();
      case 33:
      case 34:
        return AllocateAgain();
      case 35:
      case 36:
        return Resize();
      case 37:
      case 38:
        return Reallocate();
      default:
        frees_under_pressure_ = !frees_under_pressure_;
        return allocator_->ResetPeaks();
    }
  }

  Request AnyRequest() {
    return {.bytes = script_.Size(),
            .alignment = script_.Below(4) == 0 ? AnyAlignment() : 0,
            .stream = script_.MaybeStream(),
            .freed_by_count = script_.Below(4) == 0 ? script_.Below(256) : 0,
            .pool = AnyPool()};
  }

  Pool AnyPool() {
    const size_t choice = script_.Below(pools_.size() + 1);
    return choice == 0 ? Pool::kCommon : pools_[choice - 1];
  }

  void CreateOrReleasePool() {
    if (const Pool pool = AnyPool(); pool != Pool::kCommon)
      return Release(pool);
    if (const auto pool = allocator_->CreatePool(); pool.ok())
      pools_.push_back(*pool);
  }

  void Release(Pool pool) {
    std::erase(pools_, pool);
    std::erase_if(captured_, [&](const Captured& each) {
      return each.request.pool == pool;
    });
    RequireNoFault(allocator_->ReleasePool(pool).message());
  }

  void ToggleCapture() {
    capturing_ = !capturing_;
    if (capturing_) {
      waits_before_capture_ = device_.waits;
      before_capture_ = allocator_->stats();
      return allocator_->BeginCapture();
    }
    Require(device_.waits == waits_before_capture_, "a capture is waited for");
    const Stats stats = allocator_->stats();
    Require(stats.pool_bytes >= before_capture_.pool_bytes &&
                stats.pages_moved == before_capture_.pages_moved,
            "memory is lost during a capture");
    allocator_->EndCapture();
  }

  void AllocateAgain() {
    if (captured_.empty()) return;
    const auto [address, request] = captured_[script_.Below(captured_.size())];
    if (allocator_->AllocateAt(Pointer(address), request).ok())
      Receive(address, request);
  }

  size_t AnyAlignment() {
    const uint64_t choice = script_.Below(256);
    return choice < 192 ? size_t{1} << (choice % 64) : choice;
  }

  void Allocate(const Request& request) {
    const absl::StatusOr<void*> pointer = allocator_->Allocate(request);
    if (!pointer.ok()) return;
    Require((*pointer == nullptr) == (request.bytes == 0), "a wrong null");
    if (*pointer == nullptr) return;
    Receive(test::Address(*pointer), request);
    if (request.pool != Pool::kCommon)
      captured_.push_back({test::Address(*pointer), request});
  }

  void Receive(uintptr_t address, const Request& request) {
    Require(address % std::max<size_t>(request.alignment, 256) == 0,
            "misaligned");
    Require(!strict_ || device_.Holds(address, request.bytes),
            "no memory behind a buffer");
    RequireUnused(address, address + request.bytes, request);
    Enqueue(*live_.emplace(address, request.bytes).first, request.stream);
  }

  LiveBuffers::iterator AnyLive() {
    return std::next(live_.begin(),
                     static_cast<ptrdiff_t>(script_.Below(live_.size())));
  }

  static void* Pointer(uintptr_t address) {
    return reinterpret_cast<void*>(address);
  }

  void Free() {
    if (live_.empty()) return;
    const auto chosen = AnyLive();
    const std::optional<Stream> stream = script_.MaybeStream();
    Enqueue(*chosen, stream);
    last_freed_ = chosen->first;
    live_.erase(chosen);
    void* pointer = Pointer(last_freed_);
    RequireNoFault((stream ? allocator_->DeallocateOnStream(pointer, *stream)
                           : allocator_->Deallocate(pointer))
                       .message());
  }

  void Resize() {
    if (live_.empty()) return;
    const auto [address, before] = *AnyLive();
    const size_t bytes = script_.Size();
    live_[address] =
        std::clamp<size_t>(bytes, 1, before);  // The rest may go at once.
    const bool resized = allocator_->Resize(Pointer(address), bytes).ok();
    live_[address] = before;
    if (!resized) return;
    const Allocation now = allocator_->Find(Pointer(address)).value();
    Require(!strict_ || device_.Holds(address, bytes),
            "no memory behind a resized buffer");
    if (bytes > before) {
      RequireUnused(address + before, address + bytes,
                    {.stream = now.stream, .pool = now.pool}, address);
    }
    live_[address] = bytes;
  }

  // Through the engine, which does not ask for host memory.
  void Reallocate() {
    if (live_.empty() || strict_ || frees_under_pressure_) return;
    const auto [address, before] = *AnyLive();
    const size_t bytes = script_.Size();
    const Pool pool = allocator_->Find(Pointer(address))->pool;
    const auto moved =
        internal::EngineOf(*allocator_).Reallocate(Pointer(address), bytes, 0);
    if (!moved.ok()) return;
    live_.erase(address);
    if (*moved != nullptr)
      Receive(
          test::Address(*moved),
          {.bytes = allocator_->Find(*moved)->requested_bytes, .pool = pool});
  }

  void RecordStream() {
    if (live_.empty()) return;
    const auto chosen = AnyLive();
    const Stream stream{script_.Below(3)};
    RequireNoFault(
        allocator_->RecordStream(Pointer(chosen->first), stream).message());
    Enqueue(*chosen, stream);
  }

  void FreeWrongly() {
    const uintptr_t address = last_freed_ + script_.Size();
    if (address == 0 || live_.contains(address)) return;
    const State before = allocator_->Snapshot();
    const Error error = ErrorOf(allocator_->Deallocate(Pointer(address)));
    Require(error == Error::kDoubleFree || error == Error::kForeignPointer ||
                error == Error::kInteriorPointer,
            "a wrong free is not named");
    Require(allocator_->Snapshot().chunks == before.chunks,
            "a wrong free changes the chunks");
  }

  void Trim() {
    const uint64_t before = allocator_->stats().pool_bytes;
    const uint64_t given = allocator_->Trim(script_.Size());
    Require(before == allocator_->stats().pool_bytes + given,
            "Trim() miscounts");
  }

  void ToggleObserver() {
    if (observed_live_) {
      allocator_->RemoveObserver(this);
      observed_live_.reset();
    } else {
      observed_live_ = 0;
      allocator_->AddObserver(this);
    }
  }
  void OnAlreadyLive(const Allocation& /*allocation*/) override {
    ++*observed_live_;
  }
  void OnAllocate(const Allocation& /*allocation*/,
                  size_t /*alignment*/) override {
    ++*observed_live_;
  }
  void OnFree(const Allocation& /*allocation*/) override { --*observed_live_; }

  void Enqueue(const LiveBuffers::value_type& buffer,
               std::optional<Stream> stream) {
    if (!strict_ || !stream) return;
    work_.push_back({buffer.first, buffer.first + buffer.second, *stream,
                     device_.Enqueue(*stream)});
  }

  // Work that the taker's stream is queued behind does not count.
  void RequireUnused(uintptr_t begin, uintptr_t end, const Request& taker,
                     uintptr_t growing = 0) {
    for (const auto& [address, request] : captured_) {
      Require(address + request.bytes <= begin || end <= address ||
                  request.pool == taker.pool,
              "a private pool's memory is given away");
    }
    const auto above = live_.lower_bound(end);
    Require(above == live_.begin() ||
                std::prev(above)->first + std::prev(above)->second <= begin,
            "a live buffer is given away");
    for (const Work& work : work_) {
      Require(work.end <= begin || end <= work.begin ||
                  (work.begin == growing && live_.contains(growing)) ||
                  device_.Finished(work.stream, work.piece) ||
                  (taker.stream &&
                   device_.IsBehind(*taker.stream, work.stream, work.piece)),
              "memory that a stream is using is given away");
    }
  }

  void Audit() {
    RequireNoFault(test::Audit(*allocator_));
    if (!device_.faults.empty()) RequireNoFault(device_.faults.front());
    const Stats stats = allocator_->stats();
    uint64_t requested = 0;
    for (const auto& [address, bytes] : live_) requested += bytes;
    Require(stats.requested_bytes == requested, "requested bytes differ");
    Require(!strict_ || stats.pool_bytes == device_.held_bytes,
            "the device holds other than the pool");
    Require(observed_live_.value_or(live_.size()) == live_.size(),
            "the observer missed something");
  }

  void Drain() {
    if (capturing_) ToggleCapture();
    while (!pools_.empty()) Release(pools_.back());
    while (!live_.empty()) Free();
    if (observed_live_) ToggleObserver();
    allocator_->AdvanceSafeFrontier(UINT64_MAX);
    allocator_->Trim();
    Audit();
    Require(allocator_->stats().pool_bytes == 0, "an idle pool keeps memory");
    allocator_.reset();
    Require(device_.reserved_bytes == 0 && device_.live_events() == 0,
            "addresses or events leak");
  }

  Script script_;
  test::StrictDevice device_;
  bool strict_ = false;
  bool frees_under_pressure_ = false;
  uint64_t refusals_ = 0;  // A bit for each of the device's next calls.
  LiveBuffers live_;
  uintptr_t last_freed_ = 0;
  std::vector<Work> work_;
  std::vector<Pool> pools_;
  std::vector<Captured> captured_;
  bool capturing_ = false;
  int waits_before_capture_ = 0;
  Stats before_capture_;
  std::optional<size_t> observed_live_;
  std::unique_ptr<Allocator> allocator_;
};

}  // namespace

Outcome FuzzAllocator(std::string_view bytes) {
  const size_t line_end = std::min(bytes.find('\n'), bytes.size());
  absl::StatusOr<Options> options = ParseOptions(bytes.substr(0, line_end));
  if (!options.ok()) return Outcome::kRefused;
  // Whatever the text asks for, use no real memory, write no file, never wait.
  options->backing = BackingKind::kSimulated;
  options->dump_on_failure.clear();
  options->wait = {};
  return Driver(bytes.substr(std::min(line_end + 1, bytes.size())))
      .Run(*options);
}

}  // namespace bfc::fuzz
