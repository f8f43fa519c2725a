#include "benchmarks/worker/crew.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "bfc/bfc.h"
#include "timing/library.h"
#include "timing/player.h"
#include "timing/script.h"

namespace bfc::internal {
namespace {

// Left alone, the scheduler often keeps threads that wake together on one core.
void Pin(int member) {
  static const std::vector<int> kCores = [] {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    std::vector<int> cores;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
    return cores;
  }();
  cpu_set_t chosen{};
  CPU_SET(kCores[member % kCores.size()], &chosen);
  sched_setaffinity(0, sizeof(chosen), &chosen);
}

void SpinUntil(auto condition) {
  while (!condition()) std::this_thread::yield();
}

}  // namespace

Crew::Crew(int size) : barrier_(size) {
  BecomeMultiThreaded();
  for (int member = 1; member < size; ++member) {
    threads_.emplace_back([this, member] {
      while (true) {
        barrier_.arrive_and_wait();
        if (job_ == nullptr) return;
        (*job_)(member);
        barrier_.arrive_and_wait();
      }
    });
  }
  if (size > 1) Run(Pin);
}

Crew::~Crew() {
  job_ = nullptr;
  barrier_.arrive_and_wait();
}

void Crew::Run(const std::function<void(int)>& job) {
  job_ = &job;
  barrier_.arrive_and_wait();
  job(0);
  barrier_.arrive_and_wait();
}

void PlayInStep(Crew& crew, std::deque<Player>& players, const Script& script) {
  constexpr size_t kStride = 256;
  const std::span<const Step> loop = script.loop;
  const size_t peak = FindLivePeak(script).steps;
  std::atomic<size_t> arrivals = 0;
  crew.Run([&](int member) {
    size_t expected = 0;
    for (size_t begin = 0; begin < loop.size();) {
      const size_t end =
          std::min(begin + kStride, begin < peak ? peak : loop.size());
      players[member].Play(loop.subspan(begin, end - begin));
      begin = end;
      ++arrivals;
      expected += players.size();
      SpinUntil([&] { return arrivals >= expected; });
    }
  });
}

uint64_t PlayInTurns(Crew& crew, Player& player, const Script& script,
                     Clock::time_point deadline) {
  constexpr size_t kTurn = 1000;
  constexpr int kNobody = -1;
  const std::span<const Step> loop = script.loop;
  std::atomic<int> next = 0;
  uint64_t played = 0;
  crew.Run([&](int member) {
    while (true) {
      SpinUntil([&] { return next != 1 - member; });
      if (next == kNobody) return;
      const size_t begin = played % loop.size();
      const size_t count = std::min(kTurn, loop.size() - begin);
      player.Play(loop.subspan(begin, count));
      played += count;
      const bool over = played % loop.size() == 0 && Clock::now() >= deadline;
      next = over ? kNobody : 1 - member;
    }
  });
  return played;
}

uint64_t ProduceAndConsume(Crew& crew, const Instance& instance,
                           Clock::time_point deadline) {
  // Buffers cross in batches, so that the queue itself costs little.
  using Batch = std::array<void*, 64>;
  std::array<Batch, 16> queue{};
  alignas(64) std::atomic<uint64_t> produced = 0;
  alignas(64) std::atomic<uint64_t> consumed = 0;
  alignas(64) std::atomic<bool> finished = false;
  std::atomic<bool> failed = false;
  const Library& library = instance.library();

  const auto produce = [&] {
    std::minstd_rand random;
    for (; Clock::now() < deadline; ++produced) {
      SpinUntil([&] { return produced - consumed < queue.size(); });
      for (void*& pointer : queue[produced % queue.size()]) {
        const size_t bytes = size_t{256} << (random() % 13);
        pointer = library.allocate(instance.handle(), bytes, 0);
        if (pointer == nullptr) failed = true;
      }
    }
    finished = true;
  };
  const auto consume = [&] {
    for (;; ++consumed) {
      SpinUntil([&] { return finished || consumed < produced; });
      if (consumed == produced) return;
      for (void* pointer : queue[consumed % queue.size()]) {
        if (library.deallocate(instance.handle(), pointer) != BFC_OK) {
          failed = true;
        }
      }
    }
  };
  crew.Run([&](int member) { member == 0 ? produce() : consume(); });
  return failed ? 0 : 2 * produced * Batch().size();
}

}  // namespace bfc::internal
