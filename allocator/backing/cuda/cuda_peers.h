// Which devices may reach which pages. CUDA's peer access covers regions only:
// pages have to be opened to each peer, those mapped already and all later
// ones. Like peer access, this is for the whole process. Thread-safe.
#ifndef BFC_ALLOCATOR_BACKING_CUDA_CUDA_PEERS_H_
#define BFC_ALLOCATOR_BACKING_CUDA_CUDA_PEERS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "allocator/backing/cuda/cuda_context.h"
#include "allocator/backing/cuda/cuda_driver.h"

namespace bfc::internal::cuda {

// Call for each new mapping. Forget it before it is unmapped.
void NoteMapping(const PrimaryContext& context, uintptr_t address,
                 size_t bytes);
// Opens new mappings to the device of `context`, which is current, and to its
// peers.
Result OpenPages(const PrimaryContext& context, uintptr_t address,
                 size_t bytes);
void ForgetPages(uintptr_t address, size_t bytes);

absl::Status OpenPagesToPeer(Device owner, Device peer);

}  // namespace bfc::internal::cuda

#endif  // BFC_ALLOCATOR_BACKING_CUDA_CUDA_PEERS_H_
