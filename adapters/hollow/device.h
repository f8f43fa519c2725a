// The hollow device: a GPU with no memory and no kernels. Preloaded, it stands
// in for the CUDA driver, runtime and libraries, so that an unchanged PyTorch
// allocates as it would on a card. Addresses are invented, and work is done as
// soon as it is queued. `bfc dry-run` and the race both run on it.
//
// These variables, after BFC_HOLLOW_, are read once:
//   NAME, COUNT, CAPABILITY, MULTIPROCESSORS, CUDA_VERSION  as in card.h
//   TOTAL      the bytes that the card reports
//   FREE       those that can be obtained
//   NCCL       those that NCCL takes from FREE when it starts
//   OVERDRAFT  those that are granted beyond FREE
//   STRAY      a file to create if a process with no observer takes memory
#ifndef BFC_ADAPTERS_HOLLOW_DEVICE_H_
#define BFC_ADAPTERS_HOLLOW_DEVICE_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace bfc::hollow {

// No host pointer is this high.
inline constexpr uint64_t kFirstAddress = uint64_t{1} << 50;

uint64_t Setting(const char* variable, uint64_t otherwise);
uint64_t TotalBytes();
void ChargeForNccl();

// What the device cannot do is left to an observer, on the caller's thread.
enum class Event : int {
  kRead,       // `to` has zeros in place of `bytes` from `address`.
  kRefusal,    // The call `name` has no stand-in.
  kWorkspace,  // Only cuDNN knows the workspace for operands of `bytes`.
};
using Observer = void (*)(Event, const char* name, void* to, uint64_t address,
                          size_t bytes);
inline Observer observer = nullptr;

// What copies and fills put on the device, until a kernel is seen to write
// there. Not every such kernel is seen, so this is no proof. Thread-safe.
void Remember(uint64_t address, size_t bytes, std::string repeated);
void Forget(uint64_t address, size_t bytes);
// Empty unless all of it is known.
std::string Recall(uint64_t address, size_t bytes);

}  // namespace bfc::hollow

#endif  // BFC_ADAPTERS_HOLLOW_DEVICE_H_
