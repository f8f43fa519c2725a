#include "dump/analysis/holders.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/analysis/modules.h"
#include "dump/analysis/roles.h"
#include "dump/analysis/stack_names.h"
#include "dump/model/history.h"

namespace bfc {
namespace {

using enum TensorKind;

struct Tensor {
  uint32_t name = 0;
  Provenance provenance;
  uint64_t bytes = 0;
};

template <typename Row>
void AddTo(Row& row, uint64_t count, uint64_t bytes) {
  row.count += count;
  row.bytes += bytes;
}

// Adds up holdings by name. Of equals, the first to come ranks first.
class Ranking {
 public:
  void Add(std::string_view name, uint64_t count, uint64_t bytes) {
    const auto [entry, added] = places_.try_emplace(name, rows_.size());
    if (added) rows_.push_back({.name = std::string(name)});
    AddTo(rows_[entry->second], count, bytes);
  }

  std::vector<Holding> Ranked() && {
    std::ranges::stable_sort(rows_, std::ranges::greater(), &Holding::bytes);
    return std::move(rows_);
  }

 private:
  absl::flat_hash_map<std::string, size_t> places_;
  std::vector<Holding> rows_;
};

std::vector<Holding> ByOperator(const std::vector<Tensor>& tensors,
                                const std::vector<std::string>& names) {
  std::vector<Holding> rows(names.size());
  for (const Tensor& tensor : tensors)
    AddTo(rows[tensor.name], 1, tensor.bytes);
  Ranking ranking;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].count != 0) ranking.Add(names[i], rows[i].count, rows[i].bytes);
  }
  return std::move(ranking).Ranked();
}

std::vector<SizeHolding> BySize(const std::vector<Tensor>& tensors) {
  absl::flat_hash_map<uint64_t, uint64_t> counts;
  for (const Tensor& tensor : tensors) ++counts[tensor.bytes];
  std::vector<SizeHolding> rows;
  rows.reserve(counts.size());
  for (const auto& [size, count] : counts) rows.push_back({size, count});
  std::ranges::sort(rows, std::ranges::greater(), [](const SizeHolding& held) {
    return std::pair(held.bytes(), held.size);
  });
  return rows;
}

void AddLinesAndModules(const std::vector<Tensor>& tensors,
                        const Stacks& stacks, Holders& holders) {
  std::vector<Holding> by_stack(stacks.calls.size());
  for (const Tensor& tensor : tensors) {
    AddTo(by_stack[tensor.provenance.stack], 1, tensor.bytes);
  }
  std::vector<uint32_t> held;
  for (size_t stack = 1; stack < by_stack.size(); ++stack) {
    if (by_stack[stack].count != 0) held.push_back(stack);
  }
  const std::vector<std::string> module_names = ModuleNames(stacks, held);

  Ranking modules;
  std::map<std::pair<std::string_view, int64_t>,
           std::pair<LineHolding, Ranking>>
      lines;
  for (size_t i = 0; i < held.size(); ++i) {
    const auto& [unused, count, bytes] = by_stack[held[i]];
    if (!module_names[i].empty()) modules.Add(module_names[i], count, bytes);
    const Site site = SiteOf(stacks, held[i]);
    if (site.user == nullptr) continue;
    auto& [line, calls] = lines[{site.user->file, site.user->line}];
    if (line.count == 0)
      line = {site.line, site.user->file, site.user->function};
    AddTo(line, count, bytes);
    if (!site.call.empty()) calls.Add(site.call, count, bytes);
  }
  holders.by_module = std::move(modules).Ranked();
  for (auto& [place, tally] : lines) {
    tally.first.calls = std::move(tally.second).Ranked();
    holders.by_line.push_back(std::move(tally.first));
  }
  std::ranges::stable_sort(holders.by_line, std::ranges::greater(),
                           &LineHolding::bytes);
}

void AddLeaks(const std::vector<Tensor>& tensors,
              const std::vector<std::string>& names, const Stacks* stacks,
              Holders& holders) {
  std::map<std::pair<uint32_t, uint32_t>, Holding> sources;
  for (const Tensor& tensor : tensors) {
    if (!tensor.provenance.leaked) continue;
    AddTo(sources[{tensor.provenance.stack, tensor.name}], 1, tensor.bytes);
    holders.leaked_bytes += tensor.bytes;
  }
  Ranking ranking;
  for (const auto& [source, held] : sources) {
    const std::string line = stacks ? SiteOf(*stacks, source.first).line : "";
    ranking.Add(line.empty() ? names[source.second] : line, held.count,
                held.bytes);
  }
  holders.leaked = std::move(ranking).Ranked();
}

// The parts worth a mention, which are a tenth of their kind or more.
std::string Detail(
    uint64_t whole,
    const std::vector<std::pair<uint64_t, std::string_view>>& parts) {
  std::vector<std::string> phrases;
  for (const auto& [bytes, what] : parts) {
    if (bytes != 0 && bytes >= whole / 10) {
      phrases.push_back(absl::StrCat(FormatSize(bytes), " ", what));
    }
  }
  return absl::StrJoin(phrases, ", ");
}

void AddKinds(const std::vector<Tensor>& tensors, const Stacks& stacks,
              Holders& holders) {
  holders.kinds = {
      {kWeights}, {kGradients}, {kOptimizer}, {kActivations}, {kOther}};
  const auto row = [&holders](TensorKind kind) -> KindHolding& {
    return *std::ranges::find(holders.kinds, kind, &KindHolding::kind);
  };
  const std::vector<Role> roles = RolesOf(&stacks);
  Holders::Parts& parts = holders.parts;
  uint64_t leaked_predictions = 0;
  for (const auto& [name, provenance, bytes] : tensors) {
    AddTo(row(provenance.kind), 1, bytes);
    const Role& role = roles[provenance.stack];
    if (provenance.kind == kActivations) {
      if (role.Has(Role::kLoss)) parts.loss += bytes;
      if (role.Has(Role::kKeyValueCache)) parts.key_value_cache += bytes;
      if (role.Has(Role::kCheckpointed)) parts.checkpointed += bytes;
    } else if (provenance.kind == kOther && role.Has(Role::kTrainerEvaluates)) {
      parts.predictions += bytes;
      if (provenance.leaked) leaked_predictions += bytes;
    } else if (provenance.kind == kOther && !provenance.leaked) {
      if (role.phase == Phase::kOptimizer) parts.optimizer_temporaries += bytes;
      if (provenance.stack == 0) parts.without_stack += bytes;
    }
  }
  row(kActivations).detail =
      Detail(row(kActivations).bytes,
             {{parts.loss, "for logits in the loss"},
              {parts.key_value_cache, "cached keys and values"}});
  row(kOther).detail = Detail(
      row(kOther).bytes,
      {{holders.leaked_bytes - leaked_predictions, "kept from earlier steps"},
       {parts.predictions, "of predictions that the Trainer keeps"},
       {parts.optimizer_temporaries, "temporaries of the optimizer's step"},
       {parts.without_stack, "with no stack"}});
}

Holders Tally(const std::vector<Tensor>& tensors,
              const std::vector<std::string>& names, const Stacks* stacks) {
  Holders holders = {.by_operator = ByOperator(tensors, names),
                     .by_size = BySize(tensors)};
  for (const Tensor& tensor : tensors) AddTo(holders, 1, tensor.bytes);
  AddLeaks(tensors, names, stacks, holders);
  if (stacks != nullptr) {
    AddLinesAndModules(tensors, *stacks, holders);
    AddKinds(tensors, *stacks, holders);
  }
  return holders;
}

}  // namespace

uint64_t Holders::BytesOf(TensorKind kind) const {
  const auto row = std::ranges::find(kinds, kind, &KindHolding::kind);
  return row == kinds.end() ? 0 : row->bytes;
}

Holders HoldersOf(const State& state) {
  std::vector<Tensor> tensors;
  for (const Chunk& chunk : state.chunks) {
    if (!chunk.in_use) continue;
    tensors.push_back({chunk.op_name, chunk.provenance, chunk.size});
  }
  return Tally(tensors, state.names, state.stacks.get());
}

Holders HoldersAfter(const History& history, size_t events) {
  std::vector<bool> live(history.buffers.size());
  for (size_t i = 0; i < events; ++i) {
    const Event& event = history.events[i];
    live[event.buffer] = event.kind != Event::Kind::kFree;
  }
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < live.size(); ++i) {
    const Buffer& buffer = history.buffers[i];
    if (live[i])
      tensors.push_back({buffer.name, buffer.provenance, buffer.bytes});
  }
  return Tally(tensors, history.names, history.stacks.get());
}

}  // namespace bfc
