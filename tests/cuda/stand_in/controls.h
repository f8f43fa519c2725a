// The stand-in for libcuda.so.1: devices made of host memory, that hold callers
// to the rules of cuda.h. Link it, preload it, or put it in LD_LIBRARY_PATH.
//
// Queued work runs only when something waits for it, which is the worst order
// for a caller that reuses memory early. No stream waits for another unless it
// is told to. The CPU cannot touch a device address.
//
// Preloaded, it also stands in for as much of the CUDA 12 runtime, cuBLAS and
// NVML as an unchanged PyTorch needs. Kernels compute nothing. The variables
// STAND_IN_DEVICES, STAND_IN_BYTES (of each device) and STAND_IN_PEERS (0 if
// devices cannot reach each other) then shape the machine, and
// CUDA_VISIBLE_DEVICES is read once, at the first call. STAND_IN_REFUSE_RDMA=1
// and STAND_IN_REFUSE_VIRTUAL_MEMORY=1 act as the functions of those names.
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
// What the memory calls that succeeded would have taken on a card, by
// adapters/hollow/driver_prices.h.
uint64_t stand_in_driver_nanoseconds();

// As under WSL2: the devices report RDMA and create handles with its flag, but
// cuMemSetAccess on one gives error 999.
void stand_in_refuse_rdma(bool refuse);
// The devices report virtual memory and its granularity, but
// cuMemAddressReserve and cuMemCreate give error 801.
void stand_in_refuse_virtual_memory(bool refuse);

// Whether the runtime's copies and fills move bytes, as the driver's always do.
// At first they are only checked, and the host reads zeros: with no kernels, a
// result would otherwise be whatever its address held before.
void stand_in_keep_contents(bool keep);
bool stand_in_has_context(int device);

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
