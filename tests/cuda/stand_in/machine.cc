#include "tests/cuda/stand_in/machine.h"

#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "adapters/hollow/card.h"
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

uint64_t Setting(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::strtoull(text, nullptr, 10);
}

std::unique_ptr<Machine> FirstMachine() {
  auto machine = std::make_unique<Machine>(
      hollow::TheCard().count,
      Memory(Setting("STAND_IN_BYTES", uint64_t{8} << 30)));
  machine->has_peers = Setting("STAND_IN_PEERS", 1) != 0;
  machine->refuses_rdma = Setting("STAND_IN_REFUSE_RDMA", 0) != 0;
  machine->refuses_virtual_memory =
      Setting("STAND_IN_REFUSE_VIRTUAL_MEMORY", 0) != 0;
  machine->reads_visible_devices = true;
  return machine;
}

struct Globals {
  std::mutex mutex;
  std::unique_ptr<Machine> machine = FirstMachine();
  Fault fault;
  std::unordered_map<std::string_view, uint64_t> calls;
  std::string violations;
  std::string taken_violations;
};

// Never destroyed, because allocators are still at work during exit.
Globals& globals() {
  static auto* const globals = new Globals;
  return *globals;
}

Result Run(const char* symbol, bool runtime,
           const std::function<void(Machine&)>& body) {
  Globals& all = globals();
  const std::lock_guard lock(all.mutex);
  ++all.calls[symbol];
  ++all.calls[""];
  if (all.fault.Strikes(symbol)) return all.fault.result;
  try {
    all.machine->in_runtime_call = runtime;
    if (runtime) all.machine->Start();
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

void Machine::Start() {
  if (initialized) return;
  const char* variable = std::getenv("CUDA_VISIBLE_DEVICES");
  if (reads_visible_devices && variable != nullptr) {
    const std::string_view list = variable;
    const auto named = list.empty() ? 0 : std::ranges::count(list, ',') + 1;
    devices = std::min(devices, static_cast<int>(named));
  }
  if (devices == 0) throw Refusal{Result::kNoDevice};
  initialized = true;
}

void Machine::SetDevice(Device device) {
  if (held_by_runtime.insert(Checked(device)).second) ++context_holds[device];
  auto& contexts = ThisThread().contexts;
  (contexts.empty() ? contexts.emplace_back() : contexts.back()) = device;
}

Device Machine::Checked(Device device) const {
  Require(device >= 0 && device < devices, "the device must exist",
          Result::kInvalidDevice);
  return device;
}

Device Machine::CurrentDevice() {
  const auto& contexts = ThisThread().contexts;
  if (in_runtime_call && contexts.empty()) SetDevice(0);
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
  return Run(symbol, false, body);
}

Result RuntimeCall(const char* symbol,
                   const std::function<void(Machine&)>& body) {
  const Result result = Run(symbol, true, body);
  if (!Ok(result)) ThisThread().last_runtime_error = result;
  return result;
}

void ReportViolation(const char* symbol, const char* rule) {
  std::fprintf(stderr, "stand-in CUDA driver: %s: %s\n", symbol, rule);
  globals().violations += std::string(symbol) + ": " + rule + "\n";
}

}  // namespace bfc::internal::cuda::stand_in

using namespace bfc::internal::cuda;
using namespace bfc::internal::cuda::stand_in;

const bfc::hollow::Card& bfc::hollow::TheCard() {
  static const Card kCard = {
      .count = static_cast<int>(Setting("STAND_IN_DEVICES", 2))};
  return kCard;
}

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
  const auto entry = globals().calls.find(symbol);
  return entry == globals().calls.end() ? 0 : entry->second;
}

uint64_t stand_in_driver_nanoseconds() {
  const std::lock_guard lock(globals().mutex);
  return globals().machine->memory.driver_nanoseconds();
}

void stand_in_refuse_rdma(bool refuse) {
  const std::lock_guard lock(globals().mutex);
  globals().machine->refuses_rdma = refuse;
}

void stand_in_refuse_virtual_memory(bool refuse) {
  const std::lock_guard lock(globals().mutex);
  globals().machine->refuses_virtual_memory = refuse;
}

void stand_in_keep_contents(bool keep) {
  const std::lock_guard lock(globals().mutex);
  globals().machine->keeps_contents = keep;
}

bool stand_in_has_context(int device) {
  const std::lock_guard lock(globals().mutex);
  return globals().machine->context_holds[device] > 0;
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
