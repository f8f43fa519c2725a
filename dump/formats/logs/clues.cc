#include "dump/formats/logs/clues.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "allocator/state/circumstances.h"
#include "re2/re2.h"
#include "re2/set.h"

namespace bfc::internal::logs {
namespace {

struct Sign {
  const char* pattern = nullptr;
  std::optional<Clue> clue;
  Platform platform = Platform::kUnknown;
  bool died = false;
};

constexpr auto kSigns = std::to_array<Sign>({
    {R"(File \\?"([A-Za-z]:\\|/mnt/[c-e]/)|\\site-packages\\|/usr/lib/wsl/)",
     Clue::kWindows},
    {R"(ComfyUI (Error|[Vv]ersion)|[/\\]comfy[/\\]|ComfyUI[/\\](exec|custom_n|nodes))",
     Clue::kComfyUi},
    {"expandable_segments(: memory mapping failed| is (already )?enabled)",
     Clue::kExpandableSegmentsOn},
    {"expandable_segments not supported", Clue::kNoExpandableSegments},
    {R"(ALLOC_CONF["'\]]* ?[=:] ?["']?[\w:.,]*max_split_size_mb:\d)",
     Clue::kMaxSplitSizeOn},
    {.pattern = R"(rocm_\w+\.cc|ROCM_ERROR|ROCMExecutionProvider|/opt/rocm)",
     .platform = Platform::kAmd},
    {.pattern = "intel_extension_for_|itex/core", .platform = Platform::kIntel},
    {.pattern = R"(Traceback \(most|[a-zA-Z](Error|Exception)\b|\bException\b|)"
                R"(\bKilled\b|\bAborted\b|core dumped|Segmentation fault|)"
                R"(terminate called|Check failed|\bFATAL\b|Fatal Python|)"
                R"((\d: |^)F(\d{4})? |exit ?(code|status) *:? *-?[1-9]|)"
                R"(Exited with|[Kk]ernel (has )?(died|[Rr]estart))",
     .died = true},
});

const RE2::Set& Signs() {
  static const RE2::Set* const signs = [] {
    auto* set = new RE2::Set(RE2::Latin1, RE2::UNANCHORED);
    for (const Sign& sign : kSigns) set->Add(sign.pattern, nullptr);
    set->Compile();
    return set;
  }();
  return *signs;
}

}  // namespace

void Setting::Notice(std::string_view line) {
  ++lines;
  // Asking only whether any matches is much the faster.
  if (!Signs().Match(line, nullptr)) return;
  std::vector<int> found;
  Signs().Match(line, &found);
  for (const int index : found) {
    const Sign& sign = kSigns[index];
    if (sign.clue) clues.Add(*sign.clue);
    if (sign.platform != Platform::kUnknown) platform = sign.platform;
    died |= sign.died;
  }
}

Clues CluesInTraceback(std::string_view traceback) {
  const auto has = [traceback](std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks, [traceback](std::string_view mark) {
      return absl::StrContains(traceback, mark);
    });
  };
  Clues clues;
  if (has({"/vllm/", "EngineCore", "VllmWorker"})) clues.Add(Clue::kVllm);
  // Trainers call the model from within the optimizer's step, and offloading
  // loads weights from within the model.
  if (has({",inbackward", "run_backward("})) {
    clues.Add(Clue::kInBackwardPass);
  } else if (has({",ingenerate", ".generate("})) {
    clues.Add(Clue::kGenerating);
  } else if (has({",inforward", "_call_impl"})) {
    return clues;
  } else if (has({",in_init_group", "optimizer.step(", "_tensor_adam"})) {
    clues.Add(Clue::kInOptimizerStep);
  } else if (has({"._apply(", "from_pretrained", ",inload_model",
                  "load_state_dict", ",increate_weights", "torch.load("})) {
    clues.Add(Clue::kLoadingWeights);
  }
  return clues;
}

}  // namespace bfc::internal::logs
