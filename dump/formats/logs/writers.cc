#include "dump/formats/logs/writers.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "dump/formats/logs/order.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {
namespace {

constexpr uint32_t kStray = std::numeric_limits<uint32_t>::max();
constexpr size_t kLongestLabel = 200;

// From the first word to the last, without what wrapping may have lost.
std::string KeyOf(std::string_view prefix) {
  std::string key;
  for (const char c : prefix) {
    const bool is_mark = !absl::ascii_isalnum(c);
    if (c == ' ' || c == '>' || (is_mark && key.empty())) continue;
    key += c;
  }
  while (!key.empty() && !absl::ascii_isalnum(key.back())) key.pop_back();
  return key;
}

// "a,a]<a" for "1,0]<stderr".
std::string FormOf(std::string_view key) {
  std::string form;
  for (const char c : key) {
    if (!absl::ascii_isalnum(c)) {
      form += c;
    } else if (!form.ends_with('a')) {
      form += 'a';
    }
  }
  return form;
}

// Line numbers make every prefix differ. Drops first words until most repeat.
void DropCounters(std::vector<std::string>& prefixes, size_t records) {
  constexpr size_t kTooFewToTell = 8;
  for (int round = 0; round < 4 && records >= kTooFewToTell; ++round) {
    const absl::flat_hash_set<std::string_view> distinct(prefixes.begin(),
                                                         prefixes.end());
    if (distinct.size() <= records / 4 * 3) return;
    for (std::string& prefix : prefixes) {
      const auto word = std::ranges::find_if(prefix, absl::ascii_isalnum);
      prefix.erase(prefix.begin(),
                   std::find_if_not(word, prefix.end(), absl::ascii_isalnum));
    }
  }
}

std::string CommonestForm(const Log& log,
                          const std::vector<std::string>& keys) {
  std::vector<size_t> uses(keys.size());
  for (const Record& record : log.records) ++uses[record.process];
  std::map<std::string, size_t> counts;
  for (size_t i = 0; i < keys.size(); ++i) counts[FormOf(keys[i])] += uses[i];
  // Between equals the shorter wins: clutter only adds to a prefix.
  return std::ranges::max_element(counts, {},
                                  [](const auto& entry) {
                                    return std::pair(entry.second,
                                                     ~entry.first.size());
                                  })
      ->first;
}

std::string LabelOf(std::string_view prefix) {
  const size_t first = prefix.find_first_not_of(" |:\"");
  if (first == std::string_view::npos) return "";
  prefix = prefix.substr(first, prefix.find_last_not_of(" |:") + 1 - first);
  return std::string(prefix.substr(0, kLongestLabel));
}

// Renumbers the records' processes, and marks the strays.
void FindProcesses(Log& log) {
  DropCounters(log.processes, log.records.size());
  std::vector<std::string> keys;
  keys.reserve(log.processes.size());
  for (const std::string& prefix : log.processes) keys.push_back(KeyOf(prefix));
  const std::string form = CommonestForm(log, keys);

  absl::flat_hash_map<std::string_view, uint32_t> processes;
  std::vector<std::string> labels;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (FormOf(keys[i]) == form &&
        processes.emplace(keys[i], labels.size()).second) {
      labels.push_back(LabelOf(log.processes[i]));
    }
  }
  // A key may be a process's own, or that with clutter before it.
  std::vector<uint32_t> renumbered(keys.size(), kStray);
  for (size_t i = 0; i < keys.size(); ++i) {
    std::string_view key = keys[i];
    while (!key.empty() && !processes.contains(key)) key.remove_prefix(1);
    if (processes.contains(key)) renumbered[i] = processes.at(key);
  }
  for (Record& record : log.records) {
    record.process = labels.size() == 1 ? 0 : renumbered[record.process];
  }
  if (labels.size() == 1) labels.front().clear();
  log.processes = std::move(labels);
}

// A stray header belongs with the dump that starts next; any other stray, and a
// line that names no thread, with the record above.
void PlaceStrays(Log& log) {
  const Record* next_dump = nullptr;
  for (auto record = log.records.rbegin(); record != log.records.rend();
       ++record) {
    const std::optional<Place> place = PlaceOf(*record);
    if (place == Place{Stage::kName} || place == Place{Stage::kBins, 0}) {
      next_dump = &*record;
    } else if (place == Place{Stage::kHeader} && next_dump != nullptr) {
      if (record->process == kStray) record->process = next_dump->process;
      if (record->process != next_dump->process) continue;
      if (record->thread == 0) record->thread = next_dump->thread;
      if (record->thread == next_dump->thread) next_dump = nullptr;
    }
  }
  uint32_t above = 0;
  std::vector<uint32_t> threads(log.processes.size());
  for (Record& record : log.records) {
    if (record.process == kStray) record.process = above;
    above = record.process;
    if (record.thread == 0) record.thread = threads[record.process];
    threads[record.process] = record.thread;
  }
}

}  // namespace

void IdentifyWriters(Log& log) {
  if (log.records.empty()) return;
  FindProcesses(log);
  if (IsNewestFirst(log)) std::ranges::reverse(log.records);
  PlaceStrays(log);
}

}  // namespace bfc::internal::logs
