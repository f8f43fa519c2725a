#include "dump/analysis/remedies.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/platform.h"
#include "allocator/state/state.h"

namespace bfc {
namespace {

std::string_view MonitorOf(Platform platform) {
  switch (platform) {
    case Platform::kAmd:
      return "`rocm-smi --showpids`";
    case Platform::kIntel:
      return "`xpu-smi ps`";
    case Platform::kApple:
      return "Activity Monitor";
    case Platform::kTpu:
      return "`tpu-info`";
    case Platform::kHost:
    case Platform::kPinnedHost:
      return "`top` or the task manager";
    case Platform::kNvidia:
    case Platform::kUnknown:
      break;
  }
  return "`nvidia-smi`";
}

bool MayBeNvidia(Platform platform) {
  return platform == Platform::kNvidia || platform == Platform::kUnknown;
}

Remedies ForTensorFlow(const State& state, Platform platform) {
  Remedies remedies = {
      .hold_less =
          "Shrink the activations with "
          "`keras.mixed_precision.set_global_policy(\"mixed_float16\")`, or "
          "recompute them with `tf.recompute_grad`.",
      .raise_limit = absl::StrCat(
          "If the card has much more memory than this pool, something capped "
          "it: a `memory_limit` or `per_process_gpu_memory_fraction` in the "
          "program, or another process that was on the card at the start (see ",
          MonitorOf(platform), ")."),
      .use_one_region =
          "Turn memory growth off (`set_memory_growth`, `allow_growth`, "
          "`TF_FORCE_GPU_ALLOW_GROWTH`), so that the pool is one region.",
      .log_more =
          "Run again with `TF_CPP_MIN_LOG_LEVEL=0` and keep the whole log: "
          "TensorFlow then lists every chunk.",
  };
  if (state.circumstances.clues.Has(Clue::kMallocAsync)) {
    remedies.use_one_region = remedies.log_more = "";
  } else if (MayBeNvidia(platform)) {
    remedies.place_better =
        "Set `TF_GPU_ALLOCATOR=cuda_malloc_async` (TensorFlow 2.5 or later): "
        "CUDA's own allocator can join free pages that lie apart.";
    remedies.pad_less =
        "Set `TF_GPU_ALLOCATOR=cuda_malloc_async` (TensorFlow 2.5 or later). "
        "TensorFlow's own allocator hands out a free chunk whole unless it is "
        "twice the request or 128 MiB over.";
  }
  return remedies;
}

Remedies ForJax(Platform platform) {
  Remedies remedies = {
      .hold_less =
          "Recompute activations with `jax.checkpoint`, let `jax.jit` reuse "
          "its inputs with `donate_argnums`, or compute in bfloat16."};
  // Every framework prints these same words on a TPU.
  if (platform == Platform::kTpu) {
    remedies.hold_less =
        "Recompute activations, compute in bfloat16, or shard the model over "
        "more chips.";
    remedies.place_better =
        "Delete the arrays that are no longer needed before the large "
        "request, and make the largest, longest-lived arrays first.";
    remedies.log_more =
        "In JAX, call `jax.profiler.save_device_memory_profile` just before "
        "the "
        "failure, to see which arrays are alive.";
    return remedies;
  }
  remedies.raise_limit =
      "Most versions of JAX take 75% of the card unless told otherwise. If "
      "nothing else needs the card, set `XLA_CLIENT_MEM_FRACTION=.95` (in "
      "older versions, `XLA_PYTHON_CLIENT_MEM_FRACTION`).";
  remedies.place_better =
      "Set `XLA_PYTHON_CLIENT_ALLOCATOR=platform`, which keeps no pool to "
      "fragment but is much slower.";
  remedies.use_one_region =
      "Remove `XLA_PYTHON_CLIENT_PREALLOCATE=false` if it is set, so that the "
      "pool is one region.";
  remedies.pad_less =
      "Set `XLA_PYTHON_CLIENT_ALLOCATOR=platform`, which takes exactly what "
      "each array needs but is much slower.";
  remedies.log_more =
      "Run again with `TF_CPP_MIN_LOG_LEVEL=0` and keep the whole log: JAX "
      "hides the list of chunks otherwise.";
  return remedies;
}

std::string PyTorchPlacement(const State& state, Platform platform) {
  const Circumstances& told = state.circumstances;
  const auto set = [&](std::string_view setting) {
    return absl::StrCat("Set `",
                        told.settings_variable.empty()
                            ? "PYTORCH_CUDA_ALLOC_CONF"
                            : told.settings_variable,
                        "=", setting, "`");
  };
  if (platform == Platform::kIntel && told.settings_variable.empty()) {
    return "Call `torch.xpu.empty_cache()` between the job's phases, so that "
           "long-lived tensors do not land in large idle segments.";
  }
  if (told.clues.Has(Clue::kExpandableSegmentsOn) || state.stated.page_size ||
      told.clues.Has(Clue::kMallocAsync) || platform == Platform::kApple) {
    return "";
  }
  if (!told.clues.Has(Clue::kNoExpandableSegments) &&
      !told.clues.Has(Clue::kWindows)) {
    return absl::StrCat(set("expandable_segments:True"),
                        platform == Platform::kAmd ? " (it needs ROCm 7)"
                        : told.settings_variable.empty()
                            ? " (PyTorch 2.1 or later)"
                            : "",
                        ", which can join free pages that lie apart.");
  }
  if (told.clues.Has(Clue::kMaxSplitSizeOn)) return "";
  constexpr std::string_view kWhy =
      ", so that small tensors do not split the large blocks.";
  if (!told.settings_variable.empty() || told.clues.Has(Clue::kWindows)) {
    return absl::StrCat(set("max_split_size_mb:128"), kWhy);
  }
  return absl::StrCat(set("max_split_size_mb:128"), " (PyTorch 1.10 or later)",
                      kWhy,
                      " This job's PyTorch is 2.0 or older; an upgrade brings "
                      "`expandable_segments`, which does more.");
}

// Where in the job it failed says what fills the memory.
void FitToPhase(Clues clues, Remedies& remedies) {
  if (clues.Has(Clue::kLoadingWeights)) {
    remedies.shrink =
        "It failed while loading weights, so a smaller batch will not help. "
        "Load them in 16 bits or quantized, free any model loaded before, or "
        "spread them over several devices.";
    remedies.hold_less = "";
  } else if (clues.Has(Clue::kInOptimizerStep)) {
    remedies.shrink =
        "It failed in the optimizer, whose state does not depend on the "
        "batch. Train fewer parameters (LoRA), use an optimizer with less "
        "state (8-bit Adam, Adafactor), or shard it (FSDP, ZeRO).";
    remedies.hold_less =
        "Pass `foreach=False` or `fused=True` to the optimizer: the default "
        "makes a temporary copy of all its state.";
  } else if (clues.Has(Clue::kGenerating)) {
    remedies.shrink =
        "It failed while generating: use shorter prompts, fewer new tokens or "
        "beams, or a smaller batch.";
    remedies.hold_less = "Load the model in 16 bits or quantized.";
  } else if (clues.Has(Clue::kInBackwardPass)) {
    remedies.hold_less =
        "Use `torch.autocast`, or recompute activations with "
        "`torch.utils.checkpoint`.";
  }
}

// People who run these programs set flags; they do not edit the model.
void FitToProgram(Clues clues, Remedies& remedies) {
  if (clues.Has(Clue::kVllm)) {
    remedies.shrink =
        clues.Has(Clue::kLoadingWeights)
            ? "The weights do not fit: use a quantized model, a larger "
              "`--tensor-parallel-size`, or `--cpu-offload-gb`."
            : "Lower vLLM's `--gpu-memory-utilization`, by 0.05 at a time. "
              "Its KV cache takes all that it is allowed, and leaves too "
              "little for the rest.";
    remedies.hold_less =
        clues.Has(Clue::kLoadingWeights)
            ? ""
            : "Lower `--max-num-batched-tokens` or `--max-num-seqs`, or pass "
              "`--enforce-eager`, which keeps no CUDA graphs.";
    remedies.release_graphs =
        "Pass `--enforce-eager` to vLLM, or lower `--gpu-memory-utilization` "
        "to leave room for the graphs.";
    remedies.release_own =
        "Lower vLLM's `--gpu-memory-utilization`, to leave room for what it "
        "takes outside the pool.";
    remedies.log_more = "";
  } else if (clues.Has(Clue::kComfyUi)) {
    remedies.shrink =
        "Lower the resolution, the number of frames or the batch size, or use "
        "the tiled VAE nodes.";
    remedies.hold_less =
        "Use a smaller (fp8 or quantized) model, or start ComfyUI with "
        "`--lowvram` or `--reserve-vram 2`.";
    remedies.log_more = "";
  }
}

Remedies ForPyTorch(const State& state, Platform platform) {
  const Clues clues = state.circumstances.clues;
  Remedies remedies = {
      .hold_less =
          "Use `torch.autocast`, recompute activations with "
          "`torch.utils.checkpoint`, and evaluate under `torch.no_grad()`.",
      .raise_cap =
          "Raise or remove the cap: look for "
          "`torch.cuda.set_per_process_memory_fraction` in the program and "
          "its libraries, and for `per_process_memory_fraction` in the "
          "allocator's settings.",
      .place_better = PyTorchPlacement(state, platform),
      .release_graphs =
          "Capture fewer graphs, delete those no longer needed, or let them "
          "share a pool (`torch.cuda.graph(g, pool=...)`). With "
          "`torch.compile`, leave out `mode=\"reduce-overhead\"`, or use "
          "`\"max-autotune-no-cudagraphs\"`.",
      .release_own =
          "Look for a second user of the device in this process (TensorFlow, "
          "JAX, ONNX Runtime, CuPy), which may take most of the card at its "
          "start, and for many process groups or captured graphs.",
  };
  if (platform == Platform::kApple) {
    remedies.raise_limit =
        "Close other programs. `PYTORCH_MPS_HIGH_WATERMARK_RATIO=0.0` lifts "
        "the limit, but the Mac then swaps and may freeze.";
    remedies.release_own =
        "Pad inputs to a few fixed shapes, since Metal keeps a compiled graph "
        "for each, and call `torch.mps.empty_cache()` between steps. If it "
        "still grows from step to step, try a newer PyTorch.";
  } else if (platform != Platform::kIntel && !IsHost(platform) &&
             !clues.Has(Clue::kMallocAsync)) {
    remedies.log_more =
        clues.Has(Clue::kNoExpandableSegments) && !clues.Has(Clue::kWindows)
            ? "With PyTorch 2.1 or later, `python -m bfc run --watch "
              "script.py` shows who holds the memory."
            : "To see who holds the memory, run the job as `python -m bfc run "
              "--watch script.py`.";
  }
  FitToPhase(clues, remedies);
  FitToProgram(clues, remedies);
  return remedies;
}

Remedies ForOnnxRuntime() {
  return {
      .raise_limit =
          "If the card has memory to spare, raise `gpu_mem_limit` in the "
          "provider's options.",
      .place_better =
          "Set `arena_extend_strategy` to `kSameAsRequested` in the provider's "
          "options, and give empty regions back after each run with the run "
          "option `memory.enable_memory_arena_shrinkage`.",
      .log_more =
          "Run again after `onnxruntime.set_default_logger_severity(0)`: the "
          "log then has the arena's limit and size.",
  };
}

Remedies ForBfc(const State& state) {
  return {
      .raise_limit = state.stated.device_bytes && !state.stated.cap_bytes
                         ? ""
                         : "Raise the limit if the device has more; `bfc fit` "
                           "finds the limit "
                           "that a trace of the job needs.",
      .raise_cap =
          "Raise or remove the cap: bfc's option `limit`, or the program's "
          "`set_per_process_memory_fraction`.",
      .place_better =
          state.stated.page_size
              ? "Try a smaller page_size: the free bytes share their pages "
                "with live tensors, so those pages cannot move."
              : "Use growth=paged with policy=compact, bfc's defaults: free "
                "pages then move to where they are needed.",
      .pad_less = "Use policy=compact, which always splits a free chunk.",
      .log_more = state.complete
                      ? ""
                      : "To see who holds the memory, add `--dump state.pb` to "
                        "`bfc run`, and analyze that file.",
  };
}

// The settings for a GPU's pool do nothing here.
Remedies OnHost(const Remedies& on_device, Framework framework,
                Platform platform) {
  Remedies remedies = {.hold_less = on_device.hold_less,
                       .log_more = on_device.log_more};
  if (platform != Platform::kPinnedHost) return remedies;
  remedies.shrink =
      "Copy less to and from the device at once: fetch smaller results, and "
      "feed large arrays in batches.";
  remedies.hold_less = "";
  if (framework == Framework::kTensorFlow || framework == Framework::kJax) {
    remedies.raise_limit = absl::StrCat(
        "If the machine has RAM to spare, raise `",
        framework == Framework::kJax ? "XLA_PJRT_GPU_HOST_MEMORY_LIMIT_GB"
                                     : "TF_GPU_HOST_MEM_LIMIT_IN_MB",
        "`, this pool's limit.");
  }
  return remedies;
}

}  // namespace

Remedies RemediesFor(const State& state) {
  const Platform platform = PlatformOf(state);
  Remedies remedies;
  switch (state.framework) {
    case Framework::kBfc:
      remedies = ForBfc(state);
      // Its dumps do not say what backs the pool.
      if (platform == Platform::kUnknown) return remedies;
      break;
    case Framework::kTensorFlow:
      remedies = ForTensorFlow(state, platform);
      break;
    case Framework::kJax:
      remedies = ForJax(platform);
      break;
    case Framework::kPyTorch:
      remedies = ForPyTorch(state, platform);
      break;
    case Framework::kOnnxRuntime:
      remedies = ForOnnxRuntime();
      break;
    case Framework::kUnknown:
      break;
  }
  if (IsHost(platform) && state.framework != Framework::kBfc) {
    remedies = OnHost(remedies, state.framework, platform);
  }
  remedies.monitor = MonitorOf(platform);
  return remedies;
}

}  // namespace bfc
