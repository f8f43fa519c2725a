#include "allocator/op_scope.h"

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "allocator/engine/fork_guard.h"
#include "allocator/engine/thread_state.h"

namespace bfc {
namespace {

// Names sit in blocks that never move, so reading one takes no lock.
constexpr uint32_t kBlockSize = 1024;
constinit std::array<std::string*, 4096> name_blocks = {};

}  // namespace

OpName::OpName(std::string_view text) {
  if (text.empty()) return;
  const std::lock_guard lock(internal::ProcessMutex());
  static absl::NoDestructor<absl::flat_hash_map<std::string_view, uint32_t>>
      ids;
  if (const auto known = ids->find(text); known != ids->end()) {
    id_ = known->second;
    return;
  }
  const auto id = static_cast<uint32_t>(ids->size() + 1);
  if (id / kBlockSize == name_blocks.size()) return;  // Full: stays unnamed.
  std::string*& block = name_blocks[id / kBlockSize];
  if (block == nullptr) block = new std::string[kBlockSize];
  ids->emplace(block[id % kBlockSize] = text, id);
  id_ = id;
}

std::string_view OpName::text() const {
  if (id_ == 0) return "";
  return name_blocks[id_ / kBlockSize][id_ % kBlockSize];
}

OpLabel CurrentOpLabel() {
  const internal::ChunkLabel& label = internal::ThreadState::Current().label;
  return {OpName::FromId(label.op_name), label.step_id};
}

void SetOpLabel(OpLabel label) {
  internal::ThreadState::Current().label = {label.op_name.id(), label.step_id};
}

}  // namespace bfc
