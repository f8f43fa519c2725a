#include "dump/analysis/label.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/analysis/kinds.h"
#include "dump/analysis/leaks.h"
#include "dump/analysis/roles.h"
#include "dump/analysis/step_structure.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

bool AllocationsHaveStacks(const History& history) {
  return std::ranges::any_of(history.events, [&](const Event& event) {
    return event.kind == Event::Kind::kAllocate &&
           history.buffers[event.buffer].provenance.stack != 0;
  });
}

// Moves the stacks of the backward pass beneath the call that started it.
class Grafter {
 public:
  explicit Grafter(const Stacks& stacks)
      : stacks_(stacks),
        roles_(RolesOf(&stacks)),
        unnamed_pass_(stacks.calls.size()) {
    stacks_.calls.push_back(
        {.frame = static_cast<uint32_t>(stacks.frames.size())});
    stacks_.frames.push_back(
        {.code = Frame::Code::kAutograd, .function = "the backward pass"});
    roles_.push_back({.phase = Phase::kBackward, .traits = Role::kInBackward});
  }

  void Graft(History& history) {
    // A snapshot with only Python's frames has none at all for that thread.
    stackless_is_backward_ = history.pytorch && AllocationsHaveStacks(history);
    // A history may begin in the middle of a pass.
    caller_ = 0;
    for (const Buffer& buffer : history.buffers) {
      if (caller_ == 0) Notice(buffer.provenance.stack);
    }
    auto failure = history.failures.begin();
    for (size_t i = 0; i < history.events.size(); ++i) {
      const Event& event = history.events[i];
      if (event.kind != Event::Kind::kFree) {
        Move(history.buffers[event.buffer].provenance.stack,
             event.kind == Event::Kind::kAllocate);
      }
      for (; failure != history.failures.end() && failure->events <= i + 1;
           ++failure) {
        Move(failure->request.provenance.stack, /*recorded=*/true);
      }
    }
  }

  Stacks Take() && { return std::move(stacks_); }

 private:
  void Notice(uint32_t stack) {
    if (!roles_[stack].Has(Role::kStartsBackward)) return;
    while (roles_[stack].Has(Role::kStartsBackward)) {
      stack = stacks_.calls[stack].caller;
    }
    caller_ = stack;
  }

  void Move(uint32_t& stack, bool recorded) {
    if (recorded) Notice(stack);
    if (stack == 0 && recorded && stackless_is_backward_) stack = unnamed_pass_;
    if (stack == 0) return;
    // An operator alone is the engine summing the gradients of a shared weight.
    if (stackless_is_backward_ && stacks_.calls[stack].caller == 0 &&
        stacks_.Innermost(stack).code == Frame::Code::kOperator) {
      stack = Beneath(Beneath(caller_, unnamed_pass_), stack);
    } else if (roles_[stack].Has(Role::kInBackward) && caller_ != 0 &&
               !IsBeneathACall(stack)) {
      stack = Beneath(caller_, stack);
    }
  }

  // On the CPU, the pass runs on the caller's own thread.
  bool IsBeneathACall(uint32_t stack) const {
    while (roles_[stack].Has(Role::kInBackward)) {
      stack = stacks_.calls[stack].caller;
    }
    return roles_[stack].user_call != 0;
  }

  uint32_t Beneath(uint32_t call, uint32_t stack) {
    std::vector<uint32_t> frames;
    for (; stack != 0; stack = stacks_.calls[stack].caller) {
      frames.push_back(stacks_.calls[stack].frame);
    }
    for (; !frames.empty(); frames.pop_back()) {
      const auto [entry, added] =
          grafts_.try_emplace({call, frames.back()}, stacks_.calls.size());
      if (added) stacks_.calls.push_back({call, frames.back()});
      call = entry->second;
    }
    return call;
  }

  Stacks stacks_;
  std::vector<Role> roles_;  // Of the stacks that were there before.
  const uint32_t unnamed_pass_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> grafts_;
  uint32_t caller_ = 0;
  bool stackless_is_backward_ = false;
};

// All of a file's histories share their stacks.
void GraftBackwardPasses(std::vector<History>& histories) {
  const auto first = std::ranges::find_if(
      histories, [](const History& history) { return !!history.stacks; });
  if (first == histories.end()) return;
  const std::shared_ptr<const Stacks> before = first->stacks;
  Grafter grafter(*before);
  for (History& history : histories) {
    if (history.stacks == before) grafter.Graft(history);
  }
  const auto after = std::make_shared<const Stacks>(std::move(grafter).Take());
  for (History& history : histories) {
    if (history.stacks == before) history.stacks = after;
  }
}

void LabelHistory(History& history) {
  const StepStructure structure = FindStepStructure(history);
  MarkLeaks(structure, history);
  TellKinds(structure, history);
  for (FailedRequest& failure : history.failures) {
    Provenance& request = failure.request.provenance;
    const Phase phase = structure.roles[request.stack].phase;
    if (phase == Phase::kForward || phase == Phase::kBackward) {
      request.kind = TensorKind::kActivations;
    }
  }
}

// The state is that at the history's last failure, or else at its end.
void LabelFrom(const History& history, State& state) {
  const bool failed =
      state.stated.failed_request_bytes && !history.failures.empty();
  const size_t moment =
      failed ? history.failures.back().events : history.events.size();
  const std::vector<Lifetime> lives = LifetimesOf(history);
  // The last at each address, which may be freed and waiting for a stream.
  absl::flat_hash_map<uint64_t, Provenance> last;
  for (size_t i = 0; i < lives.size() && lives[i].birth < moment; ++i) {
    last[history.buffers[i].address] = history.buffers[i].provenance;
  }
  for (Chunk& chunk : state.chunks) {
    if (chunk.in_use) chunk.provenance = last[chunk.address];
  }
  if (failed) {
    state.failed_stack = history.failures.back().request.provenance.stack;
  }
  state.stacks = history.stacks;
}

// As a dump may be, by the history that it was made from.
bool IsLabelled(const State& state) {
  return std::ranges::any_of(state.chunks, [](const Chunk& chunk) {
    return chunk.provenance.kind != TensorKind::kOther ||
           chunk.provenance.leaked;
  });
}

// As a history in which nothing happens.
void LabelAlone(State& state) {
  History history = {.stacks = state.stacks};
  for (const Chunk& chunk : state.chunks) {
    if (!chunk.in_use) continue;
    history.events.push_back(
        {.kind = Event::Kind::kLiveAtStart,
         .buffer = static_cast<uint32_t>(history.buffers.size())});
    history.buffers.push_back(
        {.bytes = chunk.requested_size ? chunk.requested_size : chunk.size,
         .provenance = chunk.provenance});
  }
  LabelHistory(history);
  auto buffer = history.buffers.begin();
  for (Chunk& chunk : state.chunks) {
    if (chunk.in_use) chunk.provenance = (buffer++)->provenance;
  }
}

}  // namespace

void Label(Contents& contents) {
  GraftBackwardPasses(contents.histories);
  for (History& history : contents.histories) LabelHistory(history);
  for (State& state : contents.states) {
    const auto history = std::ranges::find(
        contents.histories, state.allocator_name, &History::allocator_name);
    if (history != contents.histories.end() && history->pytorch &&
        (!state.stacks || AllocationsHaveStacks(*history))) {
      LabelFrom(*history, state);
    } else if (state.stacks && !IsLabelled(state)) {
      LabelAlone(state);
    }
  }
}

}  // namespace bfc
