// How the entry points of CUDA's libraries are written here. Each declares only
// the parameters up to the last that it uses.
#ifndef BFC_ADAPTERS_HOLLOW_ENTRY_POINTS_H_
#define BFC_ADAPTERS_HOLLOW_ENTRY_POINTS_H_

#include <atomic>
#include <cstdint>

namespace bfc::hollow {

// In the driver and the runtime alike.
inline constexpr int kInvalidValue = 1;
inline constexpr int kOutOfMemory = 2;
inline constexpr int kNotSupported = 801;

inline std::atomic<uint64_t> calls = 0;
inline std::atomic<uint64_t> waits = 0;

// Not an atomic addition, which would be most of a call's cost. A count that
// two threads race for may be low, but is never 0 by mistake.
inline void Count(std::atomic<uint64_t>& counter) {
  counter.store(counter.load(std::memory_order_relaxed) + 1,
                std::memory_order_relaxed);
}

// PyTorch keeps a workspace for each handle, so they have to differ.
inline uint64_t NewHandle() {
  static std::atomic<uint64_t> last = 0x1000;
  return last += 16;
}

}  // namespace bfc::hollow

#define HOLLOW_EXPORT extern "C" __attribute__((visibility("default")))
// Succeeds, unless the body returns an error.
#define CALL(name, parameters, ...)   \
  HOLLOW_EXPORT int name parameters { \
    Count(calls);                     \
    __VA_ARGS__;                      \
    return 0;                         \
  }
#define NOTHING(name) CALL(name, ())
#define WAIT(name) CALL(name, (), Count(waits))
#define HANDLE(name) CALL(name, (uint64_t* handle), *handle = NewHandle())
#define TEXT(name, text) \
  HOLLOW_EXPORT const char* name() { return text; }

#endif  // BFC_ADAPTERS_HOLLOW_ENTRY_POINTS_H_
