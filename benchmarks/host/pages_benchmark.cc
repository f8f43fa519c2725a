// The two ways to get a written page where it is needed: move one that is
// there, or release it and fault in another.
#include <cstddef>
#include <cstdint>
#include <utility>

#include "allocator/backing/backing.h"
#include "allocator/backing/host/host_backing.h"
#include "benchmark/benchmark.h"

namespace {

void Page(benchmark::State& state, bool move) {
  const size_t page = state.range(0);
  const auto backing = bfc::NewHostBacking();
  bfc::Pager& pager = *backing->pager();
  const uintptr_t range = pager.Reserve(5 * page, page).value();
  uintptr_t from = range;
  uintptr_t to = range + 2 * page;
  // As in a pool, the vacant pages lie between pages that are in use.
  bool ok = pager.Commit(from, 2 * page) && pager.Commit(to + page, page);
  for ([[maybe_unused]] auto iteration : state) {
    if (!move) pager.Release(from, page);
    ok = ok && (move ? pager.Move(from, to, page) : pager.Commit(to, page));
    if (!ok) return state.SkipWithError("the system refused");
    for (size_t offset = 0; offset < page; offset += 4096) {
      *reinterpret_cast<volatile char*>(to + offset) = 1;
    }
    std::swap(from, to);
  }
  for (const uintptr_t held : {from, range + page, range + 3 * page}) {
    pager.Release(held, page);
  }
  pager.Unreserve(range, 5 * page);
}

BENCHMARK_CAPTURE(Page, moved, true)->Arg(16 << 10)->Arg(2 << 20);
BENCHMARK_CAPTURE(Page, faulted, false)->Arg(16 << 10)->Arg(2 << 20);

}  // namespace
