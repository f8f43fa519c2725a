#include "dump/analysis/advice.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/platform.h"
#include "allocator/state/quantities.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/diagnosis.h"
#include "dump/analysis/explain_state.h"
#include "dump/analysis/remedies.h"

namespace bfc {
namespace {

// More than any one accelerator has.
constexpr uint64_t kHugeBytes = uint64_t{300} << 30;

class Adviser {
 public:
  Adviser(const State& state, const Diagnosis& diagnosis,
          const Findings& findings)
      : state_(state),
        told_(state.circumstances),
        diagnosis_(diagnosis),
        figures_(diagnosis.figures),
        findings_(findings),
        platform_(PlatformOf(state)),
        remedies_(RemediesFor(state)) {}

  std::vector<std::string> Advise() && {
    if (diagnosis_.trouble == Trouble::kAbsurdSize) {
      FindTheWrongShape();
      return std::move(advice_);
    }
    const bool has_cause = RemoveTheCause();
    for (const std::string& remedy : told_.remedies) {
      // Where others are the cause, the advice has sent the user to look.
      if (has_cause && absl::StrContains(remedy, "<monitor>")) continue;
      Add(absl::StrReplaceAll(remedy, {{"<monitor>", remedies_.monitor},
                                       {"<shrink>", remedies_.shrink}}));
    }
    if (!told_.remedies.empty() || diagnosis_.trouble == Trouble::kWouldGrow) {
      return std::move(advice_);
    }
    Add(findings_.cures);
    if (!has_cause) FollowTheVerdict();
    Add(findings_.tried_in_vain);
    return std::move(advice_);
  }

 private:
  void Add(std::string_view text) {
    if (!text.empty() && std::ranges::find(advice_, text) == advice_.end()) {
      advice_.emplace_back(text);
    }
  }
  void Add(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) Add(text);
  }

  // Returns whether the trouble is such a cause, rather than a verdict.
  bool RemoveTheCause() {
    switch (diagnosis_.trouble) {
      case Trouble::kOverIntelLimit:
        Add("Split the tensor or its batch, so that each piece is under 4 "
            "GiB. For attention, compute it in slices.");
        return true;
      case Trouble::kCapped:
        Add(remedies_.raise_cap);
        OrElseShrink("If the cap has to stay");
        return true;
      case Trouble::kDeviceHadRoom:
        FindWhatRefused();
        return true;
      case Trouble::kOthersHoldIt:
        StopTheOthers();
        OrElseShrink("If the device has to be shared");
        return true;
      case Trouble::kOwnOutside:
        Add(remedies_.release_own);
        Add(remedies_.shrink);
        Add(remedies_.raise_limit);
        return true;
      case Trouble::kLeak:
        if (findings_.leak) Add(findings_.leak->advice);
        return true;
      case Trouble::kGraphPools:
        Add(remedies_.release_graphs);
        OrElseShrink("If the graphs have to stay");
        return true;
      case Trouble::kOtherStream:
        Add("Make the large tensors on one stream, and hand them to others "
            "with `record_stream`; or free what the other stream still holds, "
            "so that its memory can go back to the device.");
        PlaceBetter();
        return true;
      default:
        return false;
    }
  }

  void FollowTheVerdict() {
    switch (diagnosis_.trouble) {
      case Trouble::kNone:
        if (state_.complete) {
          Add("If a request failed at this moment, give its size, as in "
              "`--request 512MiB`, to learn why. The error message has it.");
        } else {
          Add("If a request failed, give bfc the whole log, with the error "
              "message; or give its size, as in `--request 512MiB`.");
          if (figures_.pool_bytes &&
              FreeOf(figures_).low > figures_.pool_bytes->high / 3) {
            Add(
                absl::StrCat("Much of the pool is idle. If a request failed "
                             "in spite of that, it is fragmented. ",
                             remedies_.place_better));
          }
        }
        return;
      case Trouble::kOneTensor:
        ShrinkOneTensor();
        return;
      case Trouble::kNotYetSafe:
        WaitForFrees();
        return;
      case Trouble::kFull:
        Shrink();
        break;
      case Trouble::kFragmented:
        // Replays have shown that better placement would not save the job.
        if (findings_.cures.empty() && !findings_.tried_in_vain.empty()) {
          AddSlack();
        }
        Defragment();
        FreeWhatIsOutside();
        AddSlack();
        break;
      case Trouble::kPadding:
        Add(remedies_.pad_less);
        AddSlack();
        break;
      case Trouble::kRefused:
        FreeTheDevice();
        AddSlack();
        break;
      default:
        Investigate();
        return;
    }
    if (state_.chunks.empty() && (state_.framework == Framework::kPyTorch ||
                                  state_.framework == Framework::kBfc)) {
      Add(remedies_.log_more);
    }
  }

  void OrElseShrink(std::string_view condition) {
    if (!told_.remedies.empty()) return;
    Add(absl::StrCat(condition, ", the job has to make do with less. ",
                     remedies_.shrink));
  }

  void AddSlack() {
    Add(remedies_.shrink == Remedies().shrink
            ? "Use a smaller batch or shorter inputs, which leaves more slack."
            : remedies_.shrink);
  }

  // What would be missing even with no padding and no holes.
  uint64_t Shortfall() const {
    const std::optional<ByteRange> most = ObtainableOf(figures_);
    return most && figures_.bytes_in_use ? (DemandOf(figures_) - *most).low : 0;
  }

  void Shrink() {
    const Verdict verdict = Judge(figures_);
    NameTheLargestBuffer();
    // Only one request is known to fail, and others hold enough for it.
    if (diagnosis_.others_outside && !told_.other_processes.empty() &&
        diagnosis_.others_outside->low > Shortfall()) {
      StopTheOthers();
    }
    if (IsOverAThird()) {
      Add(absl::StrCat(
          "This one request is ", FormatFigure(*figures_.failed_request_bytes),
          ", so start with the tensor that failed. Attention and pairwise "
          "distances grow with the square of the length or resolution: use "
          "smaller inputs, or compute it in slices."));
    }
    std::vector<std::string> ways = findings_.shrinking;
    if (ways.empty()) ways = {remedies_.shrink, remedies_.hold_less};
    if (const uint64_t missing = Shortfall(); missing != 0) {
      absl::StrAppend(&ways.front(), " At least ", FormatSize(missing),
                      " has to go, and more if the peak was still to come.");
    }
    Add(ways);
    FreeWhatIsOutside();
    Add(remedies_.raise_limit);
    if (verdict == Verdict::kFragmentation) {
      Defragment();
    } else if (verdict == Verdict::kPadding) {
      Add(remedies_.pad_less);
    } else if (verdict == Verdict::kFits) {
      WaitForFrees();
    } else if (verdict == Verdict::kGrowthRefused) {
      FreeTheDevice();
    } else if (!told_.settings_variable.empty() && state_.chunks.empty() &&
               figures_.free_bytes) {
      Add(absl::StrCat(
          "The setting that the message suggests will not help: the pool's ",
          FormatFigure(*figures_.free_bytes),
          " of idle memory would be too little even in one piece."));
    }
  }

  bool IsOverAThird() const {
    const std::optional<ByteRange> device = figures_.device_bytes;
    return device && !told_.clues.Has(Clue::kLoadingWeights) &&
           !told_.clues.Has(Clue::kVllm) && !told_.clues.Has(Clue::kComfyUi) &&
           figures_.failed_request_bytes->low > device->high / 3;
  }

  void FindTheWrongShape() {
    Add("Print the shapes that go into the operation that failed. Look for an "
        "unintended broadcast, a negative or overflowed count, or a size read "
        "from uninitialized or corrupt data. No setting will help, nor will a "
        "larger device.");
  }

  void NameTheLargestBuffer() {
    if (diagnosis_.function_is_small) {
      Add("Look for arrays that are kept alive, with `jax.live_arrays()`, and "
          "for TensorFlow or PyTorch taking the device in the same process.");
      return;
    }
    if (told_.listed_buffers.empty() || told_.listed_buffers[0].line.empty()) {
      return;
    }
    const ListedBuffers& largest = told_.listed_buffers[0];
    Add(absl::StrCat("Shrink the buffer made at ", largest.line,
                     largest.shape.empty() ? "" : ", of shape ", largest.shape,
                     ": use smaller inputs, or compute it in slices."));
  }

  void ShrinkOneTensor() {
    NameTheLargestBuffer();
    if (told_.clues.Has(Clue::kLoadingWeights) ||
        told_.clues.Has(Clue::kComfyUi)) {
      Add(remedies_.shrink);
    }
    if (!told_.listed_buffers.empty() || !told_.meaning.empty()) {
      Add(remedies_.shrink);
      Add(remedies_.hold_less);
      return;
    }
    Add("Check the shape of the tensor that failed: a size like this often "
        "comes from an unintended broadcast, attention over a long input, or a "
        "whole data set in one batch. If it is meant, compute it in slices or "
        "use a smaller batch.");
    if (platform_ == Platform::kAmd && figures_.device_bytes) {
      Add(absl::StrCat("If the device should have more than ",
                       FormatFigure(*figures_.device_bytes),
                       ", ROCm has misread it, as it may on processors that "
                       "share their memory with the GPU: try a newer kernel "
                       "and driver."));
    }
    // No setting doubles what a device has.
    const std::optional<ByteRange> ceiling = CeilingOf(figures_);
    if (state_.framework == Framework::kBfc ||
        (ceiling && ceiling->low > figures_.failed_request_bytes->low / 2)) {
      Add(remedies_.raise_limit);
    }
  }

  void WaitForFrees() {
    uint64_t pending = 0;
    for (const Chunk& chunk : state_.chunks) {
      if (chunk.pending()) pending += chunk.size;
    }
    if (pending != 0) {
      Add(absl::StrCat(FormatSize(pending),
                       " was freed but still waits for work on a stream. "
                       "Synchronize before the large request, or make it on "
                       "the stream that freed the memory."));
    } else {
      Add("Memory may have come free between the failure and this record, or "
          "be set aside for another stream or use. Run fewer steps or "
          "sessions side by side.");
    }
    Add("Use a slightly smaller batch, so that the request need not wait for "
        "that memory.");
  }

  void PlaceBetter() {
    if (findings_.cures.empty() && findings_.tried_in_vain.empty()) {
      Add(remedies_.place_better);
    }
  }

  void Defragment() {
    PlaceBetter();
    if (state_.regions.size() > 1 && !remedies_.use_one_region.empty()) {
      Add(absl::StrCat(remedies_.use_one_region, " It is now ",
                       state_.regions.size(),
                       ", and holes never merge across regions."));
    }
    if (!findings_.cures.empty() || told_.clues.Has(Clue::kVllm) ||
        told_.clues.Has(Clue::kComfyUi)) {
      return;
    }
    if (state_.framework == Framework::kPyTorch &&
        (figures_.page_size || told_.clues.Has(Clue::kExpandableSegmentsOn))) {
      Add("Segments are expandable already, but a page goes back only when all "
          "of it is idle. Free small tensors together, or keep them in one "
          "larger tensor.");
    } else if (diagnosis_.trouble == Trouble::kFragmented) {
      Add("If input shapes vary, pad them to a few fixed sizes, or run the "
          "largest first, so that freed chunks suit later requests.");
    }
  }

  void StopTheOthers() {
    const std::vector<OtherProcess>& others = told_.other_processes;
    if (others.empty()) {
      Add(absl::StrCat(
          "Look with ", remedies_.monitor,
          " for another process on the device, such as an old notebook, a run "
          "that crashed, or another rank on the same GPU; stop it, or pick "
          "another device. If there is none, a second framework in this "
          "process has taken the memory."));
      return;
    }
    const OtherProcess& largest = *std::ranges::max_element(
        others, {}, [](const OtherProcess& other) { return other.bytes.low; });
    Add(absl::StrCat("See with ", remedies_.monitor, " what process ",
                     largest.id,
                     " is, and stop it or pick another device. If "
                     "it is a rank of this job, give each rank its own device "
                     "before it loads anything."));
  }

  void FreeWhatIsOutside() {
    if (diagnosis_.others_outside) StopTheOthers();
    if (diagnosis_.own_outside && !told_.clues.Has(Clue::kVllm)) {
      Add(remedies_.release_own);
    }
  }

  void FindWhatRefused() {
    if (told_.clues.Has(Clue::kLimitIsInferred)) {
      Add(remedies_.raise_cap);
    }
    if (told_.clues.Has(Clue::kWindows)) {
      Add("Enlarge the page file, close programs that use much RAM, or use "
          "fewer data-loading workers. Under WSL, raise `memory` and `swap` "
          "in `.wslconfig`.");
    }
    Add(absl::StrCat(
        "Watch the device with ", remedies_.monitor,
        " while the job runs: another process may have held the memory for a "
        "moment, or a container or scheduler may allow this job only a "
        "share."));
    if (!told_.clues.Has(Clue::kWindows) &&
        !told_.clues.Has(Clue::kLimitIsInferred)) {
      Add("Check that the machine has RAM left, and that the process has no "
          "limit on its address space (`ulimit -v`). If all is well, suspect "
          "the driver.");
    }
  }

  void FreeTheDevice() {
    if (platform_ == Platform::kPinnedHost) {
      Add("Free some RAM, or give the job's container more. Pinned memory "
          "cannot be swapped, and WSL and `ulimit -l` may limit it further.");
    } else if (platform_ == Platform::kHost) {
      Add("The machine or its container ran out of RAM: stop other processes, "
          "or give the job more.");
    } else if (remedies_.monitor.empty()) {
      Add("Something else holds the rest of the device, or the limit is more "
          "than it has. Look for another process, or lower the limit.");
    } else {
      Add(absl::StrCat(
          "Look with ", remedies_.monitor,
          " for another process on the card, such as an old notebook, a second "
          "framework, or another rank on the same GPU. The driver and "
          "libraries also take memory outside the pool."));
      if (state_.framework == Framework::kOnnxRuntime) PlaceBetter();
    }
  }

  bool NeedsUnderHalfTheDevice() const {
    return figures_.device_bytes && figures_.bytes_in_use &&
           DemandOf(figures_).high < figures_.device_bytes->low / 2;
  }

  void Investigate() {
    const uint64_t request = figures_.failed_request_bytes->low;
    NameTheLargestBuffer();
    if (request > kHugeBytes) {
      ShrinkOneTensor();
      return;
    }
    const bool refused = figures_.backing_refused.value_or(false);
    if (figures_.cap_bytes) Add(remedies_.raise_cap);
    if (refused && IsHost(platform_)) FreeTheDevice();
    if (figures_.room_bytes && !refused) Add(remedies_.raise_limit);
    if (NeedsUnderHalfTheDevice()) FreeTheDevice();
    Add(remedies_.shrink);
    if (told_.function_bytes) Add(remedies_.hold_less);
    if (!refused && state_.framework == Framework::kJax) {
      Add(remedies_.raise_limit);
    }
    if (!IsHost(platform_) && (refused || figures_.device_free_bytes)) {
      FreeTheDevice();
    }
    if (!told_.function_bytes && !(refused && IsHost(platform_))) {
      Add(remedies_.log_more);
    }
  }

  const State& state_;
  const Circumstances& told_;
  const Diagnosis& diagnosis_;
  const Figures& figures_;
  const Findings& findings_;
  const Platform platform_;
  const Remedies remedies_;
  std::vector<std::string> advice_;
};

}  // namespace

std::vector<std::string> Advise(const State& state, const Diagnosis& diagnosis,
                                const Findings& findings) {
  return Adviser(state, diagnosis, findings).Advise();
}

}  // namespace bfc
