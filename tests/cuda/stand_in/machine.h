// What all of the stand-in's entry points share.
#ifndef BFC_TESTS_CUDA_STAND_IN_MACHINE_H_
#define BFC_TESTS_CUDA_STAND_IN_MACHINE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "allocator/backing/cuda/cuda_abi.h"
#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/streams.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda::stand_in {

#pragma GCC visibility push(default)
#define BFC_DECLARE(name, suffix, ...) \
  extern "C" Result cu##name##suffix(__VA_ARGS__);
BFC_CUDA_FUNCTIONS(BFC_DECLARE)
BFC_CUDA_WORK_FUNCTIONS(BFC_DECLARE)
#undef BFC_DECLARE
#pragma GCC visibility pop

// For the entry points that the project does not declare.
#define STAND_IN_EXPORT extern "C" __attribute__((visibility("default")))

struct ThreadState {
  std::vector<Device> contexts;
  int capture_mode = kCaptureModeGlobal;
  Result last_runtime_error = Result::kSuccess;
};
ThreadState& ThisThread();

struct Machine {
  int devices = 2;
  Memory memory{uint64_t{8} << 30};
  bool virtual_memory = true;
  bool initialized = false;
  Streams streams;
  std::map<Device, int> context_holds;
  bool has_peers = true;
  bool keeps_contents = false;
  bool refuses_rdma = false;
  bool refuses_virtual_memory = false;
  bool reads_visible_devices = false;
  // Unlike the driver, the runtime starts itself and makes a context current.
  bool in_runtime_call = false;
  std::set<Device> held_by_runtime;

  void Start();
  // Replaces the thread's current context, as cudaSetDevice does.
  void SetDevice(Device device);

  // These throw a Refusal if a rule is broken.
  Device Checked(Device device) const;
  Device CurrentDevice();
  Streams::Id Find(StreamHandle stream);
  // For the calls that would break another stream's capture.
  void RequireSafeDuringCapture() const;
};

// Runs one call under the lock, unless it is due to fail.
Result Call(const char* symbol, const std::function<void(Machine&)>& body);
Result RuntimeCall(const char* symbol,
                   const std::function<void(Machine&)>& body);

// Notes a broken rule that a real driver would let pass.
void ReportViolation(const char* symbol, const char* rule);

}  // namespace bfc::internal::cuda::stand_in

#endif  // BFC_TESTS_CUDA_STAND_IN_MACHINE_H_
