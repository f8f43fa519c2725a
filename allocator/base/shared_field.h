// Access to a scalar that its owner writes while another thread may read it.
//
// On x86 these are volatile accesses, which the processor orders as acquire and
// release. g++ would reload every other value after an atomic one.
#ifndef BFC_ALLOCATOR_BASE_SHARED_FIELD_H_
#define BFC_ALLOCATOR_BASE_SHARED_FIELD_H_

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define BFC_VOLATILE_IS_ORDERED 1
#else
#define BFC_VOLATILE_IS_ORDERED 0
#endif

namespace bfc::internal {

template <typename Scalar>
[[gnu::always_inline]] inline Scalar Peek(const Scalar& field) {
#if BFC_VOLATILE_IS_ORDERED
  return *static_cast<const volatile Scalar*>(&field);
#else
  Scalar value;
  __atomic_load(&field, &value, __ATOMIC_ACQUIRE);
  return value;
#endif
}

template <typename Scalar>
[[gnu::always_inline]] inline void Publish(Scalar& field, Scalar value) {
#if BFC_VOLATILE_IS_ORDERED
  *static_cast<volatile Scalar*>(&field) = value;
#else
  __atomic_store(&field, &value, __ATOMIC_RELEASE);
#endif
}

// Of several threads that try at once, one succeeds.
template <typename Scalar>
bool Change(Scalar& field, Scalar from, Scalar to) {
  return __atomic_compare_exchange(&field, &from, &to, /*weak=*/false,
                                   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BASE_SHARED_FIELD_H_
