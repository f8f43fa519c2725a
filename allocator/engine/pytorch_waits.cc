#include "allocator/engine/pytorch_waits.h"

#include <algorithm>
#include <list>
#include <vector>

#include "allocator/base/allocation.h"

namespace bfc::internal {

void PyTorchWaits::AddUser(Block block, Stream stream) {
  if (!device_.has_streams() || block.block_pool->key().stream == stream)
    return;
  std::list<Shared>& entry = live_[block.chunk().address];
  if (entry.empty()) entry.push_back({block, {}});
  std::vector<User>& users = entry.front().users;
  if (std::ranges::find(users, stream, &User::stream) == users.end()) {
    users.push_back({stream, nullptr});
  }
}

void PyTorchWaits::Free(Block block) noexcept {
  cache_.Retire(block);
  const auto entry = live_.extract(block.chunk().address);
  if (!entry || entry.mapped().empty()) {
    cache_.Recycle(block);
    return;
  }
  for (User& user : entry.mapped().front().users) {
    user.event = device_.Record(user.stream);
  }
  pending_bytes_ += block.chunk().size;
  freed_.splice(freed_.end(), entry.mapped());
}

bool PyTorchWaits::IsDone(User& user, bool wait) {
  StreamEvents& events = device_.events();
  if (user.event == nullptr) user.event = device_.Record(user.stream);
  if (user.event == nullptr) return wait && events.Synchronize(user.stream);
  return wait ? events.Wait(*user.event) : events.IsDone(*user.event);
}

void PyTorchWaits::Settle(bool wait) {
  if (device_.capturing()) return;
  for (auto shared = freed_.begin(); shared != freed_.end();) {
    std::vector<User>& users = shared->users;
    while (!users.empty() && IsDone(users.back(), wait)) users.pop_back();
    if (!users.empty()) {
      ++shared;
      continue;
    }
    const Block block = shared->block;
    shared = freed_.erase(shared);
    pending_bytes_ -= block.chunk().size;
    supply_.Tell(block.chunk().extent(), MemoryChange::kSettled,
                 block.block_pool->key().pool);
    cache_.Recycle(block);
  }
}

}  // namespace bfc::internal
