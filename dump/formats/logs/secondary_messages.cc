#include "dump/formats/logs/secondary_messages.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/platform.h"
#include "allocator/state/quantities.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/copies.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/logs/traceback.h"
#include "dump/formats/logs/wordings.h"
#include "dump/model/tags.h"

namespace bfc::internal::logs {
namespace {

Role RoleOf(const Message* message) { return message->wording->role; }

void AddFigures(const Figures& told, Figures& stated) {
  for (const auto figure :
       {&Figures::failed_request_bytes, &Figures::device_bytes,
        &Figures::device_free_bytes}) {
    if (!(stated.*figure)) stated.*figure = told.*figure;
  }
  if (told.backing_refused) stated.backing_refused = true;
  // A bound on the limit is worth having only if it settles the matter.
  if (!stated.limit_bytes && told.limit_bytes && stated.failed_request_bytes &&
      Exceeds(*stated.failed_request_bytes, *told.limit_bytes) ==
          Holds::kAlways) {
    stated.limit_bytes = told.limit_bytes;
  }
}

}  // namespace

void SecondaryMessages::Add(const Record& record) {
  const Message* message = record.As<Message>();
  const Role role = RoleOf(message);
  if (role == Role::kWarning || role == Role::kPrelude) {
    std::vector<const Message*>& warnings = warnings_[record.process];
    std::erase_if(warnings, [message](const Message* earlier) {
      return earlier->wording == message->wording;
    });
    warnings.push_back(message);
    return;
  }
  if (role == Role::kSequel) {
    if (sequel_ == nullptr) sequel_ = &record;
    return;
  }
  const State& state = *message->state;
  const bool is_summary = !state.stated.failed_request_bytes;
  const Message*& kept = symptoms_[{record.process, state.origin,
                                    IsHost(PlatformOf(state)), is_summary}];
  // The first error is nearest to the cause, and the last summary to the end.
  if (kept == nullptr || is_summary || role < RoleOf(kept) ||
      (kept->wording == message->wording &&
       std::pair(state.circumstances.meaning.size(), state.failed_stack) >
           std::pair(kept->state->circumstances.meaning.size(),
                     kept->state->failed_stack))) {
    kept = message;
  }
}

std::vector<const Message*> SecondaryMessages::TakeWarnings(uint32_t process) {
  const auto warnings = warnings_.extract(process);
  return warnings ? warnings.mapped() : std::vector<const Message*>();
}

void SecondaryMessages::Explain(const std::vector<const Message*>& warnings,
                                State& failure) {
  Circumstances& told = failure.circumstances;
  for (const Message* warning : warnings) {
    const Circumstances& warned = warning->state->circumstances;
    if (IsHost(warned.platform) != IsHost(PlatformOf(failure))) continue;
    AddFigures(warning->state->stated, failure.stated);
    told.clues.Add(warned.clues);
    if (!told.function_bytes) told.function_bytes = warned.function_bytes;
    if (!warned.meaning.empty()) told.remarks.push_back(warned.meaning);
  }
}

void SecondaryMessages::AddSequel(std::vector<Told>& failures) const {
  const State& sequel = *sequel_->As<Message>()->state;
  if (failures.empty()) {
    failures.emplace_back(sequel_->process, sequel);
    return;
  }
  State& failure = failures.back().second;
  AddFigures(sequel.stated, failure.stated);
  failure.circumstances.meaning = sequel.circumstances.meaning;
  AddTags(sequel.circumstances, failure.circumstances);
  if (!failure.stacks) KeepFullerTraceback(sequel, failure);
}

void SecondaryMessages::AddFailures(const Log& log, bool suspects_count,
                                    std::vector<Told>& failures) const {
  for (const auto& [process, warnings] : warnings_) {
    const auto prelude = std::ranges::find(warnings, Role::kPrelude, RoleOf);
    if (prelude == warnings.end()) continue;
    Explain(warnings,
            failures.emplace_back(process, *(*prelude)->state).second);
  }
  if (sequel_ != nullptr) AddSequel(failures);
  // The processes that have told of a failure: on a device, and on the host.
  std::set<uint32_t> failed[2];
  for (const auto& [process, state] : failures) {
    failed[IsHost(PlatformOf(state))].insert(process);
  }
  for (const Role role : {Role::kSymptom, Role::kSuspect}) {
    for (const auto& [key, message] : symptoms_) {
      const auto& [process, device, on_host, is_summary] = key;
      if (RoleOf(message) != role) continue;
      const std::set<uint32_t>& others = failed[on_host];
      const bool is_told =
          !others.empty() &&
          (role == Role::kSuspect || others.contains(process) ||
           !AreRanks(log, *others.begin(), process));
      if (is_told || (role == Role::kSuspect && !suspects_count)) continue;
      failures.emplace_back(process, *message->state);
      if (!is_summary) failed[on_host].insert(process);
    }
  }
}

std::vector<std::string> SecondaryMessages::LooseWarnings() const {
  std::vector<std::string> sentences;
  std::set<const Wording*> seen;
  for (const auto& [process, warnings] : warnings_) {
    for (const Message* warning : warnings) {
      if (!seen.insert(warning->wording).second) continue;
      sentences.push_back(warning->state->circumstances.meaning);
    }
  }
  if (!symptoms_.empty()) {
    sentences.emplace_back(
        "It mentions running out of memory, with no figures.");
  }
  return sentences;
}

}  // namespace bfc::internal::logs
