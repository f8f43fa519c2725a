#ifndef BFC_ALLOCATOR_BASE_STREAM_H_
#define BFC_ALLOCATOR_BASE_STREAM_H_

#include <cstdint>

namespace bfc {

// A queue of device work. For CUDA, the CUstream handle; 0 is a valid stream.
enum class Stream : uintptr_t {};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_STREAM_H_
