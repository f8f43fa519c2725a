#ifndef BFC_ALLOCATOR_ENGINE_NEW_ENGINE_H_
#define BFC_ALLOCATOR_ENGINE_NEW_ENGINE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "allocator/base/options.h"
#include "allocator/engine/engine.h"
#include "allocator/engine/hooks.h"

namespace bfc::internal {

absl::StatusOr<std::unique_ptr<Engine>> NewEngine(const Options& options,
                                                  Hooks hooks);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_NEW_ENGINE_H_
