#include "dump/analysis/holder_advice.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/provenance.h"
#include "dump/analysis/holders.h"
#include "dump/analysis/stack_names.h"

namespace bfc {
namespace {

using enum TensorKind;
using Advice = std::vector<std::string>;

std::vector<KindHolding> LargestFirst(const Holders& holders) {
  std::vector<KindHolding> kinds = holders.kinds;
  std::ranges::stable_sort(kinds, std::ranges::greater(), &KindHolding::bytes);
  return kinds;
}

// Of the memory whose use is unknown, the general advice is all there is.
uint64_t Untold(const Holders& holders) {
  return holders.BytesOf(kOther) - holders.parts.optimizer_temporaries -
         holders.leaked_bytes;
}

bool KindsTell(const Holders& holders) {
  return !holders.kinds.empty() && Untold(holders) < holders.bytes / 2;
}

void ShrinkActivations(const Holders& holders, Advice& advice) {
  const uint64_t bytes = holders.BytesOf(kActivations);
  const Holders::Parts& parts = holders.parts;
  if (parts.key_value_cache >= bytes / 2) {
    advice.push_back(absl::StrCat(
        "Cached keys and values hold ", FormatSize(parts.key_value_cache),
        ". Generate fewer sequences or tokens at once, or quantize or offload "
        "the cache."));
    return;
  }
  const bool trains =
      holders.BytesOf(kGradients) + holders.BytesOf(kOptimizer) != 0;
  advice.push_back(
      "Use a smaller batch or shorter inputs; `bfc fit --within SIZE` "
      "estimates which batch fits.");
  if (parts.checkpointed == 0) {
    advice.push_back(absl::StrCat(
        "Recompute activations in the backward pass, with "
        "`torch.utils.checkpoint` or, in Transformers, "
        "`model.gradient_checkpointing_enable()`.",
        trains ? ""
               : " Leave room for the gradients and optimizer state, which do "
                 "not exist yet. If this is not training, run it under "
                 "`torch.inference_mode()`."));
  }
  if (parts.loss >= bytes / 4) {
    advice.push_back(absl::StrCat(
        "The loss holds ", FormatSize(parts.loss),
        " in copies of the logits, which recomputing the layers does not "
        "shrink. Compute it over slices of the tokens, or with a fused linear "
        "and cross-entropy kernel."));
  }
}

void Shrink(TensorKind kind, const Holders& holders, Advice& advice) {
  const std::string size = FormatSize(holders.BytesOf(kind));
  switch (kind) {
    case kActivations:
      ShrinkActivations(holders, advice);
      break;
    case kOptimizer:
      advice.push_back(absl::StrCat(
          "The optimizer's state takes ", size,
          ", whatever the batch. Use one with less (8-bit Adam, "
          "`torch.optim.Adafactor`, SGD), shard it over GPUs (FSDP, "
          "`ZeroRedundancyOptimizer`), or train fewer weights (LoRA)."));
      break;
    case kWeights:
      advice.push_back(absl::StrCat(
          "The weights take ", size,
          ", whatever the batch. If they are float32, load them in bfloat16; "
          "else quantize them, or shard them over GPUs (FSDP, "
          "`device_map=\"auto\"`)."));
      break;
    case kGradients:
      advice.push_back(absl::StrCat(
          "The gradients take ", size,
          ", whatever the batch. Train fewer weights (freeze layers, LoRA), or "
          "shard them (FSDP). Under DistributedDataParallel, "
          "`gradient_as_bucket_view=True` saves a copy."));
      break;
    case kOther:
      break;
  }
}

}  // namespace

std::string LeakSentence(const Holders& holders) {
  const Holding& most = holders.leaked.front();
  std::string text =
      absl::StrCat("Memory is leaking: ", FormatSize(holders.leaked_bytes),
                   " has built up step after step");
  if (most.name.empty()) return text + ".";
  const bool all = most.bytes >= holders.leaked_bytes / 100 * 99;
  absl::StrAppend(
      &text, ", ", all ? "" : absl::StrCat(FormatSize(most.bytes), " of it "),
      "in ",
      most.count == 1 ? "a tensor" : absl::StrCat(most.count, " tensors"),
      " from ", most.name, ".");
  return text;
}

Advice LeakAdvice(const Holders& holders) {
  const std::string& name = holders.leaked.front().name;
  Advice advice = {absl::StrCat(
      "Find what keeps ",
      name.empty() ? "those tensors" : absl::StrCat("the results of ", name),
      " after their step: a list, a cache, or a loss that is summed with its "
      "graph attached. A smaller batch only delays the failure.")};
  if (!holders.kinds.empty()) {
    advice.push_back(
        "Keep `.item()` or `.detach().cpu()` of them, or only the part that "
        "you need. `.detach()` alone leaves a tensor on the device.");
  }
  return advice;
}

std::string KindsSentence(const Holders& holders) {
  if (!KindsTell(holders)) return "";
  std::vector<std::string> parts;
  for (const KindHolding& held : LargestFirst(holders)) {
    if (held.bytes <= holders.bytes / 50) break;
    parts.push_back(absl::StrCat(FormatSize(held.bytes), " of ",
                                 KindLabel(held.kind),
                                 held.kind == kOther ? " kinds" : ""));
  }
  const std::string last = parts.back();
  parts.pop_back();
  std::string text =
      absl::StrCat("The tensors are ", absl::StrJoin(parts, ", "),
                   parts.empty() ? "" : " and ", last);
  if (!holders.by_line.empty()) {
    const LineHolding& line = holders.by_line.front();
    absl::StrAppend(&text, "; ", line.line, " holds the most, ",
                    FormatSize(line.bytes));
  }
  text += ".";
  return text;
}

Advice KindAdvice(const Holders& holders) {
  Advice advice;
  if (!KindsTell(holders)) return advice;
  if (const uint64_t bytes = holders.parts.optimizer_temporaries;
      bytes >= holders.bytes / 20) {
    advice.push_back(absl::StrCat(
        "The optimizer's step holds ", FormatSize(bytes),
        " of temporaries. In `torch.optim`, `fused=True` or `foreach=False` "
        "avoids most of them."));
  }
  const std::vector<KindHolding> kinds = LargestFirst(holders);
  uint64_t largest = 0;
  for (const KindHolding& held : kinds) {
    if (held.kind == kOther) continue;
    largest = std::max(largest, held.bytes);
    if (held.bytes != 0 && held.bytes > largest / 3 * 2) {
      Shrink(held.kind, holders, advice);
    }
  }
  return advice;
}

}  // namespace bfc
