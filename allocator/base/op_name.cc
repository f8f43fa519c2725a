#include "allocator/base/op_name.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/hash/hash.h"
#include "allocator/base/name_hints.h"
#include "allocator/platform/fork_guard.h"
#include "allocator/platform/mutex.h"

namespace bfc {
namespace {

using internal::InternedName;

// Names sit in blocks that never move, so reading one takes no lock.
constexpr uint32_t kBlockSize = 1024;
constinit std::array<InternedName*, 4096> name_blocks = {};

InternedName& Interned(uint32_t id) {
  return name_blocks[id / kBlockSize][id % kBlockSize];
}

// Ids by the hash of their text. It only grows, so a search takes no lock.
struct IdTable {
  // The slot that holds the id of `text`, or the empty one where it belongs.
  std::atomic<uint32_t>& SlotOf(std::string_view text, uint32_t& id) {
    for (size_t index = absl::HashOf(text);; ++index) {
      std::atomic<uint32_t>& slot = slots[index & (slots.size() - 1)];
      id = slot.load(std::memory_order_acquire);
      if (id == 0 || OpName::FromId(id).text() == text) return slot;
    }
  }

  std::vector<std::atomic<uint32_t>> slots;
  std::unique_ptr<IdTable> outgrown;  // A search may still be in it.
};

constinit std::atomic<IdTable*> id_table = nullptr;
constinit uint32_t name_count ABSL_GUARDED_BY(internal::process_mutex) = 0;

IdTable& TableWithRoom()
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(internal::process_mutex) {
  IdTable* const old = id_table;
  if (old != nullptr && 2 * size_t{name_count} < old->slots.size()) return *old;
  auto* const table = new IdTable{
      std::vector<std::atomic<uint32_t>>(old ? 2 * old->slots.size() : 256)};
  table->outgrown.reset(old);
  for (uint32_t id = 1, found = 0; id <= name_count; ++id) {
    table->SlotOf(OpName::FromId(id).text(), found) = id;
  }
  id_table = table;
  return *table;
}

uint32_t Intern(std::string_view text) {
  const internal::ProcessLock lock;
  uint32_t id = 0;
  std::atomic<uint32_t>& slot = TableWithRoom().SlotOf(text, id);
  if (id != 0) return id;
  id = name_count + 1;
  if (id / kBlockSize == name_blocks.size()) {
    static constinit bool warned = false;
    if (!std::exchange(warned, true)) {
      std::fputs("bfc: four million names are in use; new ones are dropped\n",
                 stderr);
    }
    return 0;
  }
  InternedName*& block = name_blocks[id / kBlockSize];
  if (block == nullptr) block = new InternedName[kBlockSize];
  Interned(id) = {std::string(text), OpName::FromId(id)};
  slot = name_count = id;
  return id;
}

}  // namespace

OpName::OpName(std::string_view text) {
  if (text.empty()) return;
  if (IdTable* table = id_table) table->SlotOf(text, id_);
  if (id_ == 0) id_ = Intern(text);
}

std::string_view OpName::text() const {
  if (id_ == 0) return "";
  return Interned(id_).text;
}

OpName internal::InternAndHint(const char* text, NameHint& hint) {
  const OpName name(text);
  if (name != OpName())
    hint.store(&Interned(name.id()), std::memory_order_release);
  return name;
}

}  // namespace bfc
