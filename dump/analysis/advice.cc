#include "dump/analysis/advice.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/explain_state.h"

namespace bfc {
namespace {

// One framework's remedy for each kind of trouble. Empty if it has none.
struct Remedies {
  std::string_view hold_less;
  std::string_view raise_limit;
  std::string_view place_better;
  std::string_view use_one_region;
  std::string_view pad_less;
  std::string_view log_more;
};

constexpr Remedies kTensorFlowGpu = {
    .hold_less =
        "Shrink the activations with "
        "keras.mixed_precision.set_global_policy(\"mixed_float16\"), or "
        "recompute them with tf.recompute_grad.",
    .raise_limit =
        "If the card has much more memory than this pool, something capped "
        "it: a memory_limit or per_process_gpu_memory_fraction in the program, "
        "or another process that was on the card at the start (see "
        "nvidia-smi).",
    .place_better =
        "Set TF_GPU_ALLOCATOR=cuda_malloc_async: CUDA's own allocator can "
        "join free pages that lie apart.",
    .use_one_region =
        "Turn memory growth off (set_memory_growth, allow_growth, "
        "TF_FORCE_GPU_ALLOW_GROWTH), so that the pool is one region.",
    .pad_less =
        "Set TF_GPU_ALLOCATOR=cuda_malloc_async. TensorFlow's own allocator "
        "hands out a free chunk whole unless it is twice the request or 128 "
        "MiB over.",
    .log_more =
        "Run again with TF_CPP_MIN_LOG_LEVEL=0 and keep the whole log: "
        "TensorFlow then lists every chunk.",
};

constexpr Remedies kJax = {
    .hold_less =
        "Recompute activations with jax.checkpoint, let jax.jit reuse its "
        "inputs with donate_argnums, or compute in bfloat16.",
    .raise_limit =
        "JAX takes 75% of the card unless told otherwise. If nothing else "
        "needs the card, set XLA_CLIENT_MEM_FRACTION=.95 (in older versions, "
        "XLA_PYTHON_CLIENT_MEM_FRACTION).",
    .place_better =
        "Set XLA_PYTHON_CLIENT_ALLOCATOR=platform, which keeps no pool to "
        "fragment but is much slower.",
    .use_one_region =
        "Remove XLA_PYTHON_CLIENT_PREALLOCATE=false if it is set, so that the "
        "pool is one region.",
    .pad_less =
        "Set XLA_PYTHON_CLIENT_ALLOCATOR=platform, which takes exactly what "
        "each array needs but is much slower.",
    .log_more =
        "Run again with TF_CPP_MIN_LOG_LEVEL=0 and keep the whole log: JAX "
        "hides the list of chunks otherwise.",
};

constexpr Remedies kPyTorch = {
    .hold_less =
        "Use torch.autocast, recompute activations with "
        "torch.utils.checkpoint, and evaluate under torch.inference_mode().",
    .place_better =
        "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True (PyTorch 2.1 or "
        "later), which can join free pages that lie apart.",
    .log_more =
        "Call torch.cuda.memory._record_memory_history() at the start and "
        "torch.cuda.memory._dump_snapshot(\"oom.pickle\") on the error, then "
        "analyze that file to see who holds the memory.",
};

constexpr Remedies kOnnxRuntime = {
    .raise_limit =
        "If the card has memory to spare, raise gpu_mem_limit in the CUDA "
        "provider's options.",
    .place_better =
        "Set arena_extend_strategy to kSameAsRequested in the provider's "
        "options, and give empty regions back after each run with the run "
        "option memory.enable_memory_arena_shrinkage.",
    .log_more =
        "Run again after onnxruntime.set_default_logger_severity(0): the log "
        "then has the arena's limit and size.",
};

constexpr Remedies kBfc = {
    .raise_limit =
        "Raise the limit if the device has more; `bfc fit` finds the limit "
        "that a trace of the job needs.",
    .place_better =
        "Use growth=paged with policy=compact, bfc's defaults: free pages then "
        "move to where they are needed.",
    .pad_less = "Use policy=compact, which always splits a free chunk.",
};

bool IsNamedLike(const State& state, std::string_view part) {
  return absl::StrContainsIgnoreCase(state.allocator_name.value_or(""), part);
}

bool IsHostPool(const State& state) {
  return IsNamedLike(state, "host") || IsNamedLike(state, "cpu");
}

Remedies RemediesFor(const State& state) {
  Remedies remedies;
  switch (state.framework) {
    case Framework::kBfc:
      remedies = kBfc;
      if (state.stated.page_size) {
        remedies.place_better =
            "Try a smaller page_size: the free bytes share their pages with "
            "live tensors, so those pages cannot move.";
      }
      return remedies;
    case Framework::kTensorFlow:
      remedies = kTensorFlowGpu;
      break;
    case Framework::kJax:
      remedies = kJax;
      break;
    case Framework::kPyTorch:
      remedies = kPyTorch;
      // A page size means that expandable segments are on already.
      if (state.stated.page_size) remedies.place_better = {};
      break;
    case Framework::kOnnxRuntime:
      remedies = kOnnxRuntime;
      break;
    case Framework::kUnknown:
      break;
  }
  if (!IsHostPool(state)) return remedies;
  // The settings for a GPU's pool do nothing here.
  Remedies on_host = {.hold_less = remedies.hold_less,
                      .log_more = remedies.log_more};
  if (state.framework == Framework::kTensorFlow && IsNamedLike(state, "host")) {
    on_host.raise_limit =
        "This pool is pinned host memory, not the card's. If the machine has "
        "RAM to spare, raise TF_GPU_HOST_MEM_LIMIT_IN_MB.";
  }
  return on_host;
}

class Adviser {
 public:
  Adviser(const State& state, const StateExplanation& explanation)
      : state_(state),
        explanation_(explanation),
        figures_(explanation.figures),
        remedies_(RemediesFor(state)) {}

  std::vector<std::string> Advise() && {
    const Verdict verdict = explanation_.verdict;
    const bool must_shrink =
        verdict == Verdict::kExhausted ||
        (MustShrink(figures_) && verdict != Verdict::kRequestExceedsLimit);
    if (must_shrink) Shrink();
    switch (verdict) {
      case Verdict::kNone:
        Add("If a request failed at this moment, give its size, as in "
            "--request 512MiB, to learn why. The error message has it.");
        return std::move(advice_);
      case Verdict::kRequestExceedsLimit:
        ShrinkOneTensor();
        return std::move(advice_);
      case Verdict::kFits:
        WaitForFrees();
        break;
      case Verdict::kFragmentation:
        if (CouldGrow(figures_)) return std::move(advice_);
        Defragment();
        break;
      case Verdict::kGrowthRefused:
        FreeTheDevice();
        break;
      case Verdict::kPadding:
        Add(remedies_.pad_less);
        break;
      case Verdict::kExhausted:
        break;
      case Verdict::kUnknown:
        Investigate(must_shrink);
        break;
    }
    if (!must_shrink && verdict != Verdict::kFits) {
      Add("Use a smaller batch or shorter inputs, which leaves more slack.");
    }
    if (state_.framework == Framework::kPyTorch && state_.chunks.empty()) {
      Add(remedies_.log_more);
    }
    return std::move(advice_);
  }

 private:
  void Add(std::string_view text) {
    if (!text.empty()) advice_.emplace_back(text);
  }

  // What would be missing even with no padding and no holes.
  uint64_t Shortfall() const {
    if (!figures_.limit_bytes || !explanation_.requested_bytes) return 0;
    const uint64_t limit = figures_.limit_bytes->high;
    const uint64_t live = explanation_.requested_bytes->low;
    const uint64_t left = limit > live ? limit - live : 0;
    const uint64_t request = figures_.failed_request_bytes->low;
    return request > left ? request - left : 0;
  }

  void Shrink() {
    std::string text = "Use a smaller batch or shorter inputs.";
    if (const uint64_t missing = Shortfall(); missing != 0) {
      absl::StrAppend(&text, " At least ", FormatSize(missing),
                      " has to go, and more if the peak was still to come.");
    }
    Add(text);
    Add(remedies_.hold_less);
    Add(remedies_.raise_limit);
  }

  void ShrinkOneTensor() {
    Add("Check the shape of the tensor that failed: a size like this often "
        "comes from an unintended broadcast, or a whole data set in one batch. "
        "If it is meant, compute it in slices or use a smaller batch.");
    Add(remedies_.raise_limit);
  }

  void WaitForFrees() {
    if (explanation_.pending_chunks != 0) {
      Add(absl::StrCat(FormatSize(explanation_.pending_bytes),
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

  void Defragment() {
    Add(remedies_.place_better);
    if (state_.regions.size() > 1 && !remedies_.use_one_region.empty()) {
      Add(absl::StrCat(remedies_.use_one_region, " It is now ",
                       state_.regions.size(),
                       ", and holes never merge across regions."));
    }
    Add("If input shapes vary, pad them to a few fixed sizes, or run the "
        "largest first, so that freed chunks suit later requests.");
  }

  void FreeTheDevice() {
    if (IsHostPool(state_)) {
      Add("The machine or its container ran out of RAM: stop other processes, "
          "or give the job more.");
      return;
    }
    Add(state_.framework == Framework::kBfc
            ? "Something else holds the rest of the device, or the limit is "
              "more than it has. Look for another process (on a GPU, with "
              "nvidia-smi), or lower the limit."
            : "Look with nvidia-smi for another process on the card, such as "
              "an old notebook, a second framework, or another rank on the "
              "same GPU. The driver and libraries also take memory outside "
              "the pool.");
    if (state_.framework == Framework::kOnnxRuntime) {
      Add(remedies_.place_better);
    }
  }

  void Investigate(bool has_advised_shrinking) {
    if (figures_.backing_refused.value_or(false)) {
      FreeTheDevice();
    } else if (!has_advised_shrinking &&
               (figures_.room_bytes || state_.framework == Framework::kJax)) {
      Add(remedies_.raise_limit);
    }
    if (state_.framework != Framework::kPyTorch) Add(remedies_.log_more);
  }

  const State& state_;
  const StateExplanation& explanation_;
  const Figures& figures_;
  const Remedies remedies_;
  std::vector<std::string> advice_;
};

}  // namespace

std::vector<std::string> Advise(const State& state,
                                const StateExplanation& explanation) {
  return Adviser(state, explanation).Advise();
}

}  // namespace bfc
