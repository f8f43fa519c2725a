#include "allocator/backing/cuda/cuda_peers.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "allocator/backing/cuda/cuda_context.h"
#include "allocator/backing/cuda/cuda_driver.h"

namespace bfc::internal::cuda {
namespace {

struct Registry {
  struct Page {
    size_t bytes;
    const PrimaryContext* context;
  };
  std::mutex mutex;
  std::map<uintptr_t, Page> pages;
  std::map<Device, std::set<Device>> peers_by_owner;
};

// Never destroyed, because allocators are still at work during exit.
Registry& registry() {
  static auto* const registry = new Registry;
  return *registry;
}

AccessDescription AccessFor(Device device) {
  return {.location = {.id = device}};
}

}  // namespace

void NoteMapping(const PrimaryContext& context, uintptr_t address,
                 size_t bytes) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  all.pages[address] = {bytes, &context};
}

Result OpenPages(const PrimaryContext& context, uintptr_t address,
                 size_t bytes) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  std::vector<AccessDescription> access = {AccessFor(context.device())};
  for (const Device peer : all.peers_by_owner[context.device()]) {
    access.push_back(AccessFor(peer));
  }

  return context.driver().MemSetAccess(address, bytes, access.data(),
                                       access.size());
}

void ForgetPages(uintptr_t address, size_t bytes) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  all.pages.erase(all.pages.lower_bound(address),
                  all.pages.lower_bound(address + bytes));
}

absl::Status OpenPagesToPeer(Device owner, Device peer) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  if (peer == owner || all.peers_by_owner[owner].contains(peer)) {
    return absl::OkStatus();
  }
  const AccessDescription access = AccessFor(peer);
  for (const auto& [address, page] : all.pages) {
    if (page.context->device() != owner) continue;
    const Result result = page.context->Run([&](const Driver& driver) {
      return driver.MemSetAccess(address, page.bytes, &access, 1);
    });
    if (!Ok(result)) {
      return page.context->driver().Check("cuMemSetAccess", result);
    }
  }
  all.peers_by_owner[owner].insert(peer);
  return absl::OkStatus();
}

}  // namespace bfc::internal::cuda
