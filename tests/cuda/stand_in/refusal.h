#ifndef BFC_TESTS_CUDA_STAND_IN_REFUSAL_H_
#define BFC_TESTS_CUDA_STAND_IN_REFUSAL_H_

#include "allocator/backing/cuda/cuda_abi.h"

namespace bfc::internal::cuda::stand_in {

// Thrown to end a driver call with an error.
struct Refusal {
  Result result;
  const char* broken_rule = nullptr;  // Null if the caller is not at fault.
};

inline void Require(bool holds, const char* rule,
                    Result result = Result::kInvalidValue) {
  if (!holds) throw Refusal{result, rule};
}

// The value of `key`, which a caller that keeps `rule` cannot miss.
template <typename Map>
auto& Lookup(Map& map, const typename Map::key_type& key, const char* rule) {
  const auto entry = map.find(key);
  Require(entry != map.end(), rule, Result::kInvalidHandle);
  return entry->second;
}

}  // namespace bfc::internal::cuda::stand_in

#endif  // BFC_TESTS_CUDA_STAND_IN_REFUSAL_H_
