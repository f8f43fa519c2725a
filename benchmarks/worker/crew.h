// Threads that last from one round to the next, as a runtime's do, and what
// they do together.
#ifndef BFC_BENCHMARKS_WORKER_CREW_H_
#define BFC_BENCHMARKS_WORKER_CREW_H_

#include <barrier>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "timing/library.h"
#include "timing/player.h"
#include "timing/script.h"

namespace bfc::internal {

class Crew {
 public:
  // Member 0 is the calling thread. Several are pinned to the cores in turn.
  explicit Crew(int size);
  ~Crew();

  // Calls `job(member)` on every member at once, and waits for all.
  void Run(const std::function<void(int member)>& job);

 private:
  std::barrier<> barrier_;
  const std::function<void(int)>* job_ = nullptr;  // Null dismisses the crew.
  std::vector<std::jthread> threads_;
};

// Plays the loop once on every player, all in step and meeting at the peak of
// live bytes, so that the memory needed does not depend on the scheduler.
void PlayInStep(Crew& crew, std::deque<Player>& players, const Script& script);

// Members 0 and 1 take turns at one player, 1,000 steps at a time, so that each
// frees buffers of the other's. They play the loop whole, until `deadline` and
// at least once. Returns the number of steps.
uint64_t PlayInTurns(Crew& crew, Player& player, const Script& script,
                     Clock::time_point deadline);

// Until `deadline`, member 0 allocates buffers of 256 bytes to 1 MiB and member
// 1 frees them. Returns the number of operations, or 0 if one failed.
uint64_t ProduceAndConsume(Crew& crew, const Instance& instance,
                           Clock::time_point deadline);

}  // namespace bfc::internal

#endif  // BFC_BENCHMARKS_WORKER_CREW_H_
