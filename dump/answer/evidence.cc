// The facts of a failure.
#include "dump/answer/evidence.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/platform.h"
#include "allocator/state/quantities.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/answer/facts.h"
#include "dump/answer/words.h"

namespace bfc {
namespace {

using Figure = std::optional<ByteRange>;
template <typename T>
using Named = std::pair<std::string_view, T>;

constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kGiB = 1 << 30;

constexpr Named<Framework> kFrameworks[] = {
    {"bfc", Framework::kBfc},
    {"tensorflow", Framework::kTensorFlow},
    {"jax", Framework::kJax},
    {"pytorch", Framework::kPyTorch},
    {"onnxruntime", Framework::kOnnxRuntime}};
constexpr Named<Platform> kPlatforms[] = {{"any_platform", Platform::kUnknown},
                                          {"nvidia", Platform::kNvidia},
                                          {"amd", Platform::kAmd},
                                          {"intel", Platform::kIntel},
                                          {"apple", Platform::kApple},
                                          {"tpu", Platform::kTpu},
                                          {"pinned", Platform::kPinnedHost}};
constexpr Named<Clue> kClues[] = {
    {"windows", Clue::kWindows},
    {"vllm", Clue::kVllm},
    {"comfyui", Clue::kComfyUi},
    {"expandable_on", Clue::kExpandableSegmentsOn},
    {"no_expandable", Clue::kNoExpandableSegments},
    {"max_split_on", Clue::kMaxSplitSizeOn},
    {"malloc_async", Clue::kMallocAsync},
    {"limit_inferred", Clue::kLimitIsInferred},
    {"backward", Clue::kInBackwardPass},
    {"optimizer_step", Clue::kInOptimizerStep},
    {"loading", Clue::kLoadingWeights},
    {"generating", Clue::kGenerating}};

std::string Quoted(const Figure& figure) {
  return figure ? FormatFigure(*figure) : "";
}

uint64_t Least(const Figure& figure) { return figure ? figure->low : 0; }

uint64_t DeviceSize(const Figures& figures) {
  return figures.device_bytes.value_or(CeilingOf(figures).value_or(ByteRange{}))
      .middle();
}

// "8.00 GiB (10% of the device)".
std::string Portion(const Figure& bytes, const Figures& figures,
                    const Facts& facts) {
  const uint64_t whole = FaceValue(figures.device_bytes).value_or(0);
  if (whole == 0 || !FaceValue(bytes)) return Quoted(bytes);
  return absl::StrFormat(
      "%s (%.0f%% of the %s)", Quoted(bytes),
      100 * static_cast<double>(bytes->middle()) / static_cast<double>(whole),
      facts.Hold("apple") ? "limit" : "device");
}

void AddJob(const State& state, const Figures& figures, Facts& facts) {
  const Circumstances& told = state.circumstances;
  const Platform platform = PlatformOf(state);
  for (const auto& [word, which] : kFrameworks) {
    facts.Set(word, state.framework == which);
  }
  for (const auto& [word, which] : kPlatforms) {
    facts.Set(word, platform == which);
  }
  for (const auto& [word, clue] : kClues) facts.Set(word, told.clues.Has(clue));
  facts.Set("host", IsHost(platform));
  facts.Set("gpu",
            !IsHost(platform) && (platform != Platform::kUnknown ||
                                  figures.device_free_bytes.has_value()));

  facts.Set("named_for_gpu",
            state.allocator_name.value_or("").starts_with("GPU_"));
  facts.Quote("meaning", told.meaning);
  facts.Quote("variable", told.settings_variable);

  facts.Quote("function", Quoted(told.function_bytes));
  facts.Set("small_function",
            told.function_bytes.value_or(kAnything).high < kGiB);
  facts.Set("lists_buffers", !told.listed_buffers.empty());
  const ListedBuffers largest =
      told.listed_buffers.empty() ? ListedBuffers() : told.listed_buffers[0];
  facts.Quote("buffer_size", FormatFigure(largest.size));
  facts.Quote("buffer_line", largest.line);
  facts.Quote("buffer_shape", largest.shape);

  uint64_t pending = 0;
  for (const Chunk& chunk : state.chunks) {
    if (chunk.pending()) pending += chunk.size;
  }
  facts.Quote("pending", SizeIfAny(pending));
  facts.Set("chunks", !state.chunks.empty());
  facts.Set("complete", state.complete);
  facts.Quote("regions", state.regions.size() > 1
                             ? absl::StrCat(state.regions.size())
                             : "");
}

// A driver keeps some memory back. If the device reported hardly more than the
// request, this leaves just too little, and returns what it reported.
Figure DiscountBarelyFree(Figures& figures) {
  if (!figures.device_free_bytes || !figures.failed_request_bytes ||
      figures.failed_request_bytes->high == kAnything.high ||
      figures.cap_bytes) {
    return std::nullopt;
  }
  const ByteRange free = *figures.device_free_bytes;
  const ByteRange usable = InWholePages(free, figures);
  const ByteRange needed = GrowthNeeded(figures);
  if (AtLeast(usable, needed) == Holds::kNever ||
      (usable - needed).low >= std::min(DeviceSize(figures) / 32, kGiB)) {
    return std::nullopt;
  }
  const uint64_t most = needed.low - std::min<uint64_t>(needed.low, 1);
  figures.device_free_bytes = figures.room_bytes =
      ByteRange{std::min(free.low, most), most};
  return AtLeast(free, needed) == Holds::kAlways ? Figure(free) : std::nullopt;
}

// "process 17 holds", "processes 17 and 18 hold".
std::string WhoHolds(const std::vector<OtherProcess>& others) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(others.size(), kMostNamed); ++i) {
    names.push_back(absl::StrCat(others[i].id));
  }
  if (others.size() > kMostNamed) {
    names.push_back(absl::StrCat(others.size() - kMostNamed, " more"));
  }
  return others.size() == 1
             ? absl::StrCat("process ", names[0], " holds")
             : absl::StrCat("processes ", Listed(names), " hold");
}

// What is held outside the pool, where that is more than a context.
void AddOutside(std::vector<OtherProcess> processes, const Figures& figures,
                uint64_t shortfall, Facts& facts) {
  const auto if_notable = [&figures](ByteRange bytes) {
    const uint64_t device = DeviceSize(figures);
    const uint64_t least = MuchIsOutside(figures) == Holds::kAlways
                               ? device / 10
                               : std::max(1536 * kMiB, device / 20);
    return figures.outside_bytes && bytes.low > least ? Figure(bytes)
                                                      : std::nullopt;
  };
  std::ranges::stable_sort(
      processes, std::ranges::greater(),
      [](const OtherProcess& process) { return process.bytes.low; });
  ByteRange listed;
  for (const OtherProcess& process : processes) listed = listed + process.bytes;
  const ByteRange mine = figures.own_outside_bytes.value_or(ByteRange{});
  const ByteRange rest = figures.outside_bytes.value_or(ByteRange{}) - mine;
  const Figure own = if_notable(mine);
  // The list is sharper than a difference, if it names nearly everything.
  const Figure others = if_notable(
      listed.high >= rest.low / 10 * 9 && listed.high != 0 ? listed : rest);
  const Figure held = others ? others : figures.outside_bytes;

  facts.Quote("own_share", Portion(own, figures, facts));
  facts.Quote("others_share", Portion(held, figures, facts));
  facts.Set("others_hold_much", others.has_value());
  facts.Set("others_hold_enough", Least(others) > shortfall);
  facts.Set("own_is_more", Least(own) > Least(others));
  facts.Set("own_is_known", figures.own_outside_bytes.has_value());
  // On a small card, a display and a context can be a large share.
  facts.Set("may_be_desktop", listed.high == 0 && held &&
                                  held->high <= 3072 * kMiB &&
                                  DeviceSize(figures) <= 8192 * kMiB);
  facts.Set("one_process", processes.size() == 1);
  facts.Quote("process",
              processes.empty() ? "" : absl::StrCat(processes[0].id));
  facts.Quote("who_holds",
              listed.high != 0 && held == listed ? WhoHolds(processes) : "");
}

void AddVerdict(const Figures& figures, Facts& facts) {
  const Verdict verdict = Judge(figures);
  for (int i = 0; i <= static_cast<int>(Verdict::kUnknown); ++i) {
    const auto each = static_cast<Verdict>(i);
    facts.Set(absl::StrCat("verdict=", VerdictName(each)), verdict == each);
  }
  facts.Quote("verdict_words", Headline(figures));
  const bool must_shrink = MustShrink(figures) == true;
  facts.Set("must_shrink", must_shrink);
  facts.Set("could_grow", CouldGrow(figures));
  facts.Set("absurd_size", IsAbsurd(figures));

  const std::optional<Cause> cause = CauseOf(figures);
  // Beside a full pool, a little idle memory is not worth winning back.
  const auto is_worth = [&](const Figure& idle) {
    return !must_shrink || Least(idle) > DeviceSize(figures) / 25;
  };
  facts.Set("has_cause", cause.has_value());
  facts.Set("at_cap", cause == Cause::kCapped);
  facts.Set(
      "room_was_left",
      cause == Cause::kDeviceHadRoom ||
          (cause == Cause::kCapped &&
           Covers(RoomOf(figures), GrowthNeeded(figures)) == Holds::kAlways));
  // Where the request is cut off, this much is still plain.
  facts.Set("held_outside", cause == Cause::kHeldOutside ||
                                (!cause && verdict == Verdict::kUnknown &&
                                 MuchIsOutside(figures) == Holds::kAlways));
  facts.Set("leaking", cause == Cause::kLeak);
  facts.Set("idle_in_graphs", cause == Cause::kGraphPools &&
                                  is_worth(figures.private_free_bytes));
  facts.Set("idle_on_stream", cause == Cause::kOtherStream &&
                                  is_worth(figures.other_stream_hole_bytes));
}

void AddSizes(const Figures& figures, Facts& facts) {
  const Figure& request = figures.failed_request_bytes;
  const Figure& device = figures.device_bytes;
  facts.Quote("request", request && request->high != kAnything.high
                             ? FormatFigure(*request)
                             : "");
  facts.Quote("device", Quoted(device));
  facts.Quote("device_free", Quoted(figures.device_free_bytes));
  facts.Quote("cap", Quoted(figures.cap_bytes));
  facts.Quote("idle", Quoted(figures.free_bytes));
  facts.Quote("obtainable", Quoted(ObtainableOf(figures)));
  facts.Quote("graphs_share",
              Portion(figures.private_free_bytes, figures, facts));
  facts.Quote("stream_hole", Quoted(figures.other_stream_hole_bytes));

  facts.Set("paged", figures.page_size.has_value());
  facts.Set("room_is_stated", figures.room_bytes.has_value());
  facts.Set("backing_refused", figures.backing_refused.value_or(false));
  facts.Set("nothing_free", figures.device_free_bytes == ByteRange{});
  facts.Set(
      "much_idle",
      figures.pool_bytes && FreeOf(figures).low > figures.pool_bytes->high / 3);
  facts.Set("over_4_gib",
            Least(request) > 4 * kGiB &&
                Covers(RoomOf(figures), *request) == Holds::kAlways);
  facts.Set("over_256_mib", Least(request) > 256 * kMiB);
  facts.Set("over_1_gib", Least(request) > kGiB);
  facts.Set("over_16_gib", Least(request) > 16 * kGiB);
  facts.Quote("in_use", Quoted(figures.bytes_in_use));
  // Of a card that PyTorch has filled, this much is always left over.
  facts.Set("only_crumbs",
            facts.Hold("pytorch !chunks") && figures.free_bytes &&
                figures.device_free_bytes &&
                (*figures.free_bytes + *figures.device_free_bytes).high <
                    std::max(128 * kMiB, DeviceSize(figures) / 100));
  facts.Quote("tiny_limit",
              figures.limit_bytes.value_or(kAnything).high < 512 * kMiB
                  ? Quoted(figures.limit_bytes)
                  : "");
  facts.Quote(
      "over_device",
      device && figures.pool_bytes && figures.pool_bytes->low > device->high
          ? FormatSize(figures.pool_bytes->middle() - device->middle())
          : "");
  facts.Set("over_any_device", Least(request) > 300 * kGiB);
  facts.Set("over_a_third", device && Least(request) > device->high / 3);
  facts.Set("under_twice_the_limit",
            Least(CeilingOf(figures)) > Least(request) / 2);
  facts.Set("needs_under_half", request && device && figures.bytes_in_use &&
                                    DemandOf(figures).high < device->low / 2);
}

}  // namespace

void AddFailureFacts(const State& state, Figures figures, Facts& facts) {
  AddJob(state, figures, facts);
  facts.Quote("barely_free", Quoted(DiscountBarelyFree(figures)));
  AddVerdict(figures, facts);
  AddSizes(figures, facts);
  // What would be missing even with no padding and no holes.
  const Figure most = ObtainableOf(figures);
  const uint64_t shortfall =
      most && figures.bytes_in_use && figures.failed_request_bytes
          ? (DemandOf(figures) - *most).low
          : 0;
  facts.Quote("shortfall", SizeIfAny(shortfall));
  AddOutside(state.circumstances.other_processes, figures, shortfall, facts);
}

}  // namespace bfc
