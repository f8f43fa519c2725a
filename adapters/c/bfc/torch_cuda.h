/* PyTorch's pluggable CUDA allocator. bfc.torch.install wires these from
 * Python; from C++, give them to torch::cuda::CUDAPluggableAllocator.
 *
 * PyTorch checks no result, so bfc_torch_alloc and bfc_torch_refuse_capture
 * fail by throwing std::runtime_error, after setting bfc_last_error. A stream
 * is a cudaStream_t. All are thread-safe. */
#ifndef BFC_TORCH_CUDA_H_
#define BFC_TORCH_CUDA_H_

#include "bfc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes `allocator`, which must never be destroyed, serve its device. A device
 * that is first asked for memory without one gets one from BFC_CONF. */
BFC_EXPORT int bfc_torch_set_allocator(bfc_allocator* allocator);
/* The device's allocator, made now if need be. NULL if that fails. */
BFC_EXPORT bfc_allocator* bfc_torch_get_allocator(int device);

/* Lets `device` reach the pages of every allocator on `owner`, from now on. For
 * regions, cudaDeviceEnablePeerAccess does that. */
BFC_EXPORT int bfc_torch_enable_peer_access(int device, int owner);

/* Returns NULL for 0 bytes. Refuses a stream that is capturing a graph. */
BFC_EXPORT void* bfc_torch_alloc(size_t bytes, int device, void* stream);
BFC_EXPORT void bfc_torch_free(void* pointer, size_t bytes, int device,
                               void* stream);

/* For set_record_stream_fn. Without it, reuse across streams is a race. */
BFC_EXPORT void bfc_torch_record_stream(void* pointer, void* stream);
/* For set_reset_fn. */
BFC_EXPORT void bfc_torch_empty_cache(void);
/* For set_begin_allocate_to_pool, whose arguments it ignores. */
BFC_EXPORT void bfc_torch_refuse_capture(void);

#ifdef __cplusplus
}
#endif

#endif /* BFC_TORCH_CUDA_H_ */
