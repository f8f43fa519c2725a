#ifndef BFC_ALLOCATOR_BASE_VERSION_H_
#define BFC_ALLOCATOR_BASE_VERSION_H_

namespace bfc {

inline constexpr const char* kVersion = "0.1.0";

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_VERSION_H_
