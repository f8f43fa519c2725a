#include "tests/cuda/stand_in/machine.h"

#include <pthread.h>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/controls.h"
#include "tests/cuda/stand_in/refusal.h"

namespace bfc::internal::cuda::stand_in {
namespace {

struct Fault {
  std::string symbol;
  uint64_t skip = 0;
  uint64_t times = 0;
  Result result = Result::kUnknown;

  bool Strikes(std::string_view called) {
    if (times == 0 || (!symbol.empty() && symbol != called)) return false;
    const bool due = skip == 0;
    --(due ? times : skip);
    return due;
  }
};

struct Globals {
  std::mutex mutex;
  std::unique_ptr<Machine> machine = std::make_unique<Machine>();
  Fault fault;
  std::map<std::string, uint64_t> calls;
  std::string violations;
  std::string taken_violations;
};

// Never destroyed, because allocators are still at work during exit.
Globals& globals() {
  static auto* const globals = new Globals;
  return *globals;
}

}  // namespace

ThreadState& ThisThread() {
  // A thread_local would die before the main thread's exit handlers run.
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    pthread_key_create(
        &created, [](void* state) { delete static_cast<ThreadState*>(state); });
    return created;
  }();
  if (pthread_getspecific(key) == nullptr) {
    pthread_setspecific(key, new ThreadState);
  }
  return *static_cast<ThreadState*>(pthread_getspecific(key));
}

Device Machine::Checked(Device device) const {
  Require(device >= 0 && device < devices, "the device must exist",
          Result::kInvalidDevice);
  return device;
}

Device Machine::CurrentDevice() {
  const auto& contexts = ThisThread().contexts;
  Require(!contexts.empty() && context_holds[contexts.back()] > 0,
          "a retained context must be current", Result::kInvalidContext);
  return contexts.back();
}

Streams::Id Machine::Find(StreamHandle stream) {
  return streams.Find(stream, CurrentDevice());
}

void Machine::RequireSafeDuringCapture() const {
  Require(ThisThread().capture_mode == kCaptureModeRelaxed ||
              !streams.AnyIsCapturing(),
          "during a capture the thread must be in relaxed mode",
          Result::kStreamCaptureUnsupported);
}

Result Call(const char* symbol, const std::function<void(Machine&)>& body) {
  Globals& all = globals();
  const std::lock_guard lock(all.mutex);
  ++all.calls[symbol];
  ++all.calls[""];
  if (all.fault.Strikes(symbol)) return all.fault.result;
  try {
    Require(all.machine->initialized || std::string_view(symbol) == "cuInit",
            "cuInit must come first", Result::kNotInitialized);
    body(*all.machine);
    return Result::kSuccess;
  } catch (const Refusal& refusal) {
    if (refusal.broken_rule != nullptr) {
      ReportViolation(symbol, refusal.broken_rule);
    }
    return refusal.result;
  }
}

void ReportViolation(const char* symbol, const char* rule) {
  std::fprintf(stderr, "stand-in CUDA driver: %s: %s\n", symbol, rule);
  globals().violations += std::string(symbol) + ": " + rule + "\n";
}

}  // namespace bfc::internal::cuda::stand_in

using namespace bfc::internal::cuda;
using namespace bfc::internal::cuda::stand_in;

void stand_in_reset(int devices, uint64_t device_bytes, bool virtual_memory) {
  Globals& all = globals();
  const std::lock_guard lock(all.mutex);
  all.machine =
      std::make_unique<Machine>(devices, Memory(device_bytes), virtual_memory);
  all.fault = {};
  all.calls.clear();
  all.violations.clear();
  ThisThread() = {};
}

void stand_in_fail(const char* symbol, uint64_t skip, uint64_t times,
                   int result) {
  const std::lock_guard lock(globals().mutex);
  globals().fault = {symbol, skip, times, static_cast<Result>(result)};
}

uint64_t stand_in_calls(const char* symbol) {
  const std::lock_guard lock(globals().mutex);
  return globals().calls[symbol];
}

const char* stand_in_take_violations() {
  Globals& all = globals();
  const std::lock_guard lock(all.mutex);
  all.taken_violations = std::exchange(all.violations, "");
  return all.taken_violations.c_str();
}

uint64_t stand_in_used_bytes() {
  const std::lock_guard lock(globals().mutex);
  Machine& machine = *globals().machine;
  uint64_t bytes = 0;
  for (Device device = 0; device < machine.devices; ++device) {
    bytes += machine.memory.used_bytes(device);
  }
  return bytes;
}

uint64_t stand_in_live_objects() {
  const std::lock_guard lock(globals().mutex);
  const Machine& machine = *globals().machine;
  uint64_t count =
      machine.memory.live_objects() + machine.streams.live_events();
  for (const auto& [device, holds] : machine.context_holds) count += holds;
  return count;
}
