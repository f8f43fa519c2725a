#include "dump/formats/logs/clues.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "allocator/state/circumstances.h"
#include "dump/model/tags.h"
#include "re2/re2.h"
#include "re2/set.h"

namespace bfc::internal::logs {
namespace {

struct Sign {
  const char* pattern = nullptr;
  std::optional<Clue> clue;
  Platform platform = Platform::kUnknown;
  std::string_view tag;
  std::optional<bool> is_loading;
  bool counts_parameters = false;
  bool died = false;
};

constexpr const char* kTrainable =
    R"((?:Number of trainable parameters =|[Tt]rainable params:|)"
    R"(Trainable parameters =) ([\d,]{7,19})\b)";

#define BFC_LOADING \
  R"(Loading (weights|(\w+ )?checkpoint shards|pipeline components\.*): +)"

constexpr auto kSigns = std::to_array<Sign>({
    {R"(File \\?"([A-Za-z]:\\|/mnt/[c-e]/)|\\site-packages\\|/usr/lib/wsl/)",
     Clue::kWindows},
    {R"(ComfyUI (Error|[Vv]ersion)|[/\\]comfy[/\\]|ComfyUI[/\\](exec|custom_n|nodes))",
     Clue::kComfyUi},
    {"Got an OOM, unloading|Prompt executed in |!!! Exception during proc",
     Clue::kComfyUi},
    {.pattern = "bytes unified memory; result", .tag = "unified_memory"},
    {.pattern = R"(\[\[.*/Initializer/)", .tag = "building"},
    {"expandable_segments(: memory mapping failed| is (already )?enabled)",
     Clue::kExpandableSegmentsOn},
    {"expandable_segments not supported", Clue::kNoExpandableSegments},
    {R"(ALLOC_CONF["'\]]* ?[=:] ?["']?[\w:.,]*max_split_size_mb:\d)",
     Clue::kMaxSplitSizeOn},
    {R"(EngineCore|VllmWorker|vLLM API server version)", Clue::kVllm},
    {.pattern = R"(source=\w+\.go:\d|\bollama(\[\d+\]:| run | serve)|)"
                R"(llama runner process|ollama/ollama/|\.ollama/models)",
     .tag = "ollama"},
    {.pattern = R"(Scheduler hit an exception|sglang\.launch_server)",
     .tag = "sglang"},
    {.pattern = R"(\(WorkerDict pid=|verl\.trainer\.main)", .tag = "verl"},
    {.pattern = R"(mlx[_.]lm|mlx[_.]vlm|\[METAL\]|\[metal::)", .tag = "mlx"},
    {.pattern = R"(ggml_metal|llama_(model_load|context|decode))",
     .tag = "llama_cpp"},
    {.pattern =
         R"((?i:deepspeed|\bfsdp|megatron|8.?bit|adafactor|\bsgd\b|galore))",
     .tag = "may_hold_less_state"},
    {.pattern = BFC_LOADING R"(\d\d?%|Failed to load model - not enough)",
     .is_loading = true},
    {.pattern = BFC_LOADING "100%", .is_loading = false},
    {.pattern = kTrainable, .counts_parameters = true},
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

#undef BFC_LOADING

constexpr LazyRE2 kCount = {kTrainable, RE2::Latin1};

uint64_t TrainableIn(std::string_view line) {
  std::string digits;
  RE2::PartialMatch(line, *kCount, &digits);
  std::erase(digits, ',');
  uint64_t count = 0;
  return absl::SimpleAtoi(digits, &count) ? count : 0;
}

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
    if (!sign.tag.empty()) tags.insert(sign.tag);
    is_loading = sign.is_loading.value_or(is_loading);
    if (sign.counts_parameters) trainable_parameters = TrainableIn(line);
    died |= sign.died;
  }
}

void Setting::Describe(Circumstances& told) const {
  told.clues.Add(clues);
  if (is_loading) told.clues.Add(Clue::kLoadingWeights);
  if (told.platform == Platform::kUnknown) told.platform = platform;
  for (const std::string_view tag : tags) AddTags(tag, told);
  if (trainable_parameters != 0) {
    AddTags(absl::StrCat("trainable=", trainable_parameters), told);
  }
}

}  // namespace bfc::internal::logs
