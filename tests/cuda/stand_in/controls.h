// The stand-in for libcuda.so.1: devices made of host memory, that hold callers
// to the rules of cuda.h. Link it, preload it, or put it in LD_LIBRARY_PATH.
//
// Queued work runs only when something waits for it, which is the worst order
// for a caller that reuses memory early. No stream waits for another unless it
// is told to. The CPU cannot touch a device address.
#ifndef BFC_TESTS_CUDA_STAND_IN_CONTROLS_H_
#define BFC_TESTS_CUDA_STAND_IN_CONTROLS_H_

#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

// Forgets everything. At first there are 2 devices of 8 GiB with virtual
// memory.
void stand_in_reset(int devices, uint64_t device_bytes, bool virtual_memory);

// Lets `skip` calls of `symbol` pass, then fails `times` of them with `result`
// and no effect. An empty symbol stands for every function.
void stand_in_fail(const char* symbol, uint64_t skip, uint64_t times,
                   int result);
uint64_t stand_in_calls(const char* symbol);

// The rules broken since the last call, one to a line. Each was also written to
// standard error.
const char* stand_in_take_violations();

// Physical memory, over all devices.
uint64_t stand_in_used_bytes();
// Reservations, mappings, handles, events and holds on a context.
uint64_t stand_in_live_objects();

}  // extern "C"
#pragma GCC visibility pop

#endif  // BFC_TESTS_CUDA_STAND_IN_CONTROLS_H_
