// What each tool, platform and version offers. Within a topic the narrowest row
// comes first; an empty text means that there is nothing, or that it is in
// force already.
#include <iterator>
#include <span>
#include <vector>

#include "dump/answer/advice.h"
#include "dump/answer/facts.h"

namespace bfc {
namespace {

constexpr Phrase kRemedies[] = {
    // What replays have shown.
    {"use_setting", "setting_cures",
     "Set `<setting_change>`. Replayed with it, <passes>, with <setting_spare> "
     "to spare.{ It also passes with <other_cures>.|}{ <may_need_more>|}"},
    {"use_bfc", "bfc_cures",
     "{<setting_cures ?>Or run|Run} the job on bfc's allocator, with "
     "`<bfc_change>{<gpu pytorch ?> SCRIPT|}`. Replayed on it, <passes>, with "
     "<bfc_spare> to spare.{<!setting_cures ?> <may_need_more>|}"},
    {"passes", "died !replayed", "this request passes"},
    {"passes", "", "the whole history runs in the same limit"},
    {"may_need_more", "died",
     "The history ends at the failure, so the job may need more later{: "
     "earlier steps suggest about <likely_more>|}.{<lacks_start ?> It lacks "
     "the job's start, so the replay began with a fresh pool, which flatters "
     "it.|}"},
    {"no_setting", "cannot_fit|cured|none|peak", ""},
    {"no_setting", "replayed",
     "No setting helps: live tensors peak at <peak_over_limit> in this "
     "history, so no allocator can run it in this limit."},
    {"no_setting", "tried",
     "No setting is likely to help. {With `<setting>` <passes>, with "
     "<setting_spare>|On bfc's allocator <passes>, with <bfc_spare>} to spare, "
     "but <why_too_little>."},
    {"no_setting", "tried",
     "No setting helps: replayed in the same <limit>, the job fails "
     "{<setting ?>with each that was tried, and |}on bfc's allocator too."},
    {"no_setting", "full verdict=exhausted variable !chunks",
     "The setting that the message suggests will not help: the pool's <idle> "
     "of idle memory would be too little even in one piece."},
    {"why_too_little", "leak", "the leak would use that up"},
    {"why_too_little", "kv_cache", "the next tokens would use that up"},
    {"why_too_little", "",
     "earlier steps show that this step goes on to need about <likely_more> "
     "more"},
    {"why_too_little", "", "that is too little to count on"},
    {"no_batch", "!cannot_fit !leak !cured",
     "A smaller batch does not help: what does not shrink with it peaks at "
     "<without_batch>."},

    // For each kind of tensor, where stacks tell them.
    {"less_activations", "", "<less_cache>"},
    {"less_activations", "",
     "Use a smaller batch or shorter inputs; `bfc fit --within SIZE --batch N` "
     "estimates which batch fits."},
    {"less_cache", "",
     "Cached keys and values hold <kv_cache>. Generate fewer sequences or "
     "tokens at once, or quantize or offload the cache."},
    {"less_state", "",
     "The optimizer's state {<!cannot_fit ?>takes <optimizer_size>, whatever "
     "the batch|does not depend on the batch}. Use one with less (8-bit Adam, "
     "`torch.optim.Adafactor`, SGD), shard it over GPUs (FSDP, "
     "`ZeroRedundancyOptimizer`), or train fewer weights (LoRA)."},
    {"less_weights", "",
     "{The weights take <weights_size>, whatever the batch. If they|If the "
     "weights} are float32, load them in bfloat16; else quantize them, or "
     "shard them over GPUs (FSDP, `device_map=\"auto\"`)."},
    {"less_gradients", "",
     "The gradients take <gradients_size>, whatever the batch. Train fewer "
     "weights (freeze layers, LoRA), or shard them (FSDP). Under "
     "DistributedDataParallel, `gradient_as_bucket_view=True` saves a copy."},

    {"shrink", "most_activations", "<less_activations>"},
    {"shrink", "most_optimizer", "<less_state>"},
    {"shrink", "most_weights", "<less_weights>"},
    {"shrink", "most_gradients", "<less_gradients>"},
    {"shrink", "without_batch|peak", ""},
    {"shrink", "pinned",
     "Copy less to and from the device at once: fetch smaller results, and "
     "feed large arrays in batches."},
    {"shrink", "", "<job_shrink>"},
    {"shrink", "", "Use a smaller batch or shorter inputs."},

    {"hold_less", "most_activations|also_activations !checkpointed !kv_cache",
     "Recompute activations in the backward pass, with "
     "`torch.utils.checkpoint` or, in Transformers, "
     "`model.gradient_checkpointing_enable()`.{<!trains ?> If this is not "
     "training, run it under `torch.inference_mode()`.|}"},
    {"hold_less", "kinds|pinned", ""},
    {"hold_less", "building|loading !pytorch", ""},
    {"hold_less", "tensorflow",
     "Shrink the activations with "
     "`keras.mixed_precision.set_global_policy(\"mixed_float16\")`, or "
     "recompute them with `tf.recompute_grad`."},
    // Every framework prints JAX's words on a TPU.
    {"hold_less", "jax tpu",
     "Recompute activations, compute in bfloat16, or shard the model over more "
     "chips."},
    {"hold_less", "jax",
     "Recompute activations with `jax.checkpoint`, let `jax.jit` reuse its "
     "inputs with `donate_argnums`, or compute in bfloat16."},
    {"hold_less", "pytorch|application", "<job_hold_less>"},

    {"largest_buffer", "small_function",
     "Look for arrays that are kept alive, with `jax.live_arrays()`, and for "
     "TensorFlow or PyTorch taking the device in the same process."},
    {"largest_buffer", "",
     "Shrink the buffer made at <buffer_line>{, of shape <buffer_shape>|}: use "
     "smaller inputs, or compute it in slices."},

    {"raise_limit", "replayed",
     "Raise the limit: `bfc fit` finds the smallest that each allocator "
     "needs."},
    {"raise_limit", "bfc !device|cap !limit_inferred",
     "Raise the limit if the device has more; `bfc fit` finds the limit that a "
     "trace of the job needs."},
    {"raise_limit", "pinned tensorflow|jax",
     "If the machine has RAM to spare, raise `{<jax ?>"
     "XLA_PJRT_GPU_HOST_MEMORY_LIMIT_GB|TF_GPU_HOST_MEM_LIMIT_IN_MB}`, this "
     "pool's limit."},
    {"raise_limit", "host", ""},
    {"raise_limit", "tensorflow",
     "If the card has much more memory than this pool, something capped it: a "
     "`memory_limit` or `per_process_gpu_memory_fraction` in the program, or "
     "another process that was on the card at the start (see <monitor>)."},
    {"raise_limit", "jax !tpu",
     "If the pool stopped at 75% of the card, set "
     "`XLA_CLIENT_MEM_FRACTION=.95` "
     "(in older JAX `XLA_PYTHON_CLIENT_MEM_FRACTION`; never both). The newest "
     "JAX grows to the whole card, but only while neither is set."},
    {"raise_limit", "pytorch apple",
     "Close other programs. `PYTORCH_MPS_HIGH_WATERMARK_RATIO=0.0` lifts the "
     "limit, but the Mac then swaps and may freeze."},
    {"raise_limit", "onnxruntime",
     "If the card has memory to spare, raise `gpu_mem_limit` in the provider's "
     "options."},

    {"raise_cap", "bfc",
     "Raise or remove the cap: bfc's option `limit`, or the program's "
     "`set_per_process_memory_fraction`."},
    {"raise_cap", "pytorch !host",
     "Raise or remove the cap: look for "
     "`torch.cuda.set_per_process_memory_fraction` in the program and its "
     "libraries, and for `per_process_memory_fraction` in the allocator's "
     "settings."},
    {"raise_cap", "", "Raise or remove the cap that the program sets."},

    {"place_better", "tried", ""},
    {"place_better", "bfc paged !gpu",
     "The free bytes share their pages with live tensors, so those pages "
     "cannot move. {<host ?>Try|If this is host memory, try} a smaller "
     "page_size."},
    {"place_better", "bfc !paged",
     "Use growth=paged with policy=compact, bfc's defaults: free pages then "
     "move to where they are needed."},
    {"place_better", "host", ""},
    {"place_better", "tensorflow nvidia|any_platform !malloc_async",
     "Set `TF_GPU_ALLOCATOR=cuda_malloc_async` (TensorFlow 2.5 or later): "
     "CUDA's own allocator can join free pages that lie apart."},
    {"place_better", "jax tpu",
     "Delete the arrays that are no longer needed before the large request, "
     "and make the largest, longest-lived arrays first."},
    {"place_better", "jax",
     "Set `XLA_PYTHON_CLIENT_ALLOCATOR=platform`, which keeps no pool to "
     "fragment but is much slower."},
    {"place_better", "onnxruntime",
     "Set `arena_extend_strategy` to `kSameAsRequested` in the provider's "
     "options, and give empty regions back after each run with the run option "
     "`memory.enable_memory_arena_shrinkage`."},
    {"place_better", "pytorch intel !variable",
     "Call `torch.xpu.empty_cache()` between the job's phases, so that "
     "long-lived tensors do not land in large idle segments."},
    {"place_better", "expandable_on|paged|malloc_async|apple", ""},
    // Servers share memory between processes in ways that refuse such segments.
    {"place_better", "server|has_rollouts|over_device", ""},
    {"place_better", "pytorch !no_expandable !windows",
     "Set `{<variable>|PYTORCH_CUDA_ALLOC_CONF}=expandable_segments:True`"
     "{<amd ?> (it needs ROCm 7)|<!variable ?> (PyTorch 2.1 or later)|}, which "
     "can join free pages that lie apart."},
    {"place_better", "pytorch !max_split_on variable|windows",
     "Set `{<variable>|PYTORCH_CUDA_ALLOC_CONF}=max_split_size_mb:128`, so "
     "that small tensors do not split the large blocks."},
    {"place_better", "pytorch !max_split_on",
     "Set `PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:128` (PyTorch 1.10 or "
     "later), so that small tensors do not split the large blocks. This job's "
     "PyTorch is 2.0 or older; an upgrade brings `expandable_segments`, which "
     "does more."},

    {"vary_less", "pytorch paged|expandable_on",
     "Segments are expandable already, but a page goes back only when all of "
     "it is idle. Free small tensors together, or keep them in one larger "
     "tensor."},
    {"vary_less", "bfc paged gpu",
     "A page of the GPU can move only when all of it is idle. Free small "
     "tensors together, or keep them in one larger tensor."},
    {"vary_less", "fragmented",
     "If input shapes vary, pad them to a few fixed sizes, or run the largest "
     "first, so that freed chunks suit later requests."},

    {"use_one_region", "tensorflow !host !malloc_async",
     "Turn memory growth off (`set_memory_growth`, `allow_growth`, "
     "`TF_FORCE_GPU_ALLOW_GROWTH`), so that the pool is one region."},
    {"use_one_region", "jax !host !tpu",
     "Remove `XLA_PYTHON_CLIENT_PREALLOCATE=false` if it is set, so that the "
     "pool is one region."},

    {"pad_less", "bfc !tried",
     "Use policy=compact, which always splits a free chunk."},
    {"pad_less", "tensorflow nvidia|any_platform !malloc_async",
     "Set `TF_GPU_ALLOCATOR=cuda_malloc_async` (TensorFlow 2.5 or later). "
     "TensorFlow's own allocator hands out a free chunk whole unless it is "
     "twice the request or 128 MiB over."},
    {"pad_less", "jax !host !tpu",
     "Set `XLA_PYTHON_CLIENT_ALLOCATOR=platform`, which takes exactly what "
     "each array needs but is much slower."},

    {"release_graphs", "sglang",
     "Lower `--cuda-graph-max-bs`, or <server_share>."},
    {"release_graphs", "pytorch vllm",
     "Pass `--enforce-eager` to vLLM, or lower `--gpu-memory-utilization` to "
     "leave room for the graphs."},
    {"release_graphs", "pytorch",
     "Capture fewer graphs, delete those no longer needed, or let them share a "
     "pool (`torch.cuda.graph(g, pool=...)`). With `torch.compile`, leave out "
     "`mode=\"reduce-overhead\"`, or use `\"max-autotune-no-cudagraphs\"`."},
    {"release_graphs", "",
     "Release the private pools that are no longer needed, or let graphs that "
     "never run together share one."},

    {"release_own", "vllm|sglang|has_rollouts",
     "Lower <server_share>, to leave room for what it takes outside the pool."},
    {"release_own", "pytorch apple",
     "Pad inputs to a few fixed shapes, since Metal keeps a compiled graph for "
     "each, and call `torch.mps.empty_cache()` between steps. If it still "
     "grows from step to step, try a newer PyTorch."},
    {"release_own", "pytorch !host",
     "Look for a second user of the device in this process (TensorFlow, JAX, "
     "ONNX Runtime, CuPy), which may take most of the card at its start, and "
     "for many process groups or captured graphs."},

    {"stop_others", "has_rollouts",
     "If it is the rollout engine that holds it, lower <server_share>. If not, "
     "see with <monitor> what {process <process> is|else is on the device}."},
    {"stop_others", "",
     "See with <monitor> what process <process> is, and stop it or pick "
     "another device. If it is a rank of this job, give each rank its own "
     "device before it loads anything."},
    {"stop_others", "",
     "Look with <monitor> for another process on the device, such as an old "
     "notebook, a run that crashed, or another rank on the same GPU; stop it, "
     "or pick another device. If there is none, a second framework in this "
     "process has taken the memory."},

    {"look_at_the_card", "",
     "Look with <monitor> just before the failure. If another process is on "
     "the device, stop it or pick another device."},

    {"free_the_device", "pinned",
     "Free some RAM, or give the job's container more. Pinned memory cannot be "
     "swapped, and WSL and `ulimit -l` may limit it further."},
    {"free_the_device", "host",
     "The machine or its container ran out of RAM: stop other processes, or "
     "give the job more."},
    {"free_the_device", "",
     "Look with <monitor> for another process on the card, such as an old "
     "notebook, a second framework, or another rank on the same GPU. The "
     "driver and libraries also take memory outside the pool."},
    {"free_the_device", "",
     "Something else holds the rest of the device, or the limit is more than "
     "it has. Look for another process, or lower the limit."},

    {"log_more", "bfc !complete",
     "To see who holds the memory, add `--dump state.pb` to `bfc run`, and "
     "analyze that file."},
    {"log_more", "tensorflow !malloc_async",
     "Run again with `TF_CPP_MIN_LOG_LEVEL=0` and keep the whole log: "
     "TensorFlow then lists every chunk."},
    {"log_more", "jax tpu",
     "In JAX, call `jax.profiler.save_device_memory_profile` just before the "
     "failure, to see which arrays are alive."},
    {"log_more", "jax",
     "Run again with `TF_CPP_MIN_LOG_LEVEL=0` and keep the whole log: JAX "
     "hides the list of chunks otherwise."},
    {"log_more", "onnxruntime",
     "Run again after `onnxruntime.set_default_logger_severity(0)`: the log "
     "then has the arena's limit and size."},
    {"log_more", "apple|intel|host|malloc_async|server|application|verl", ""},
    {"log_more", "pytorch no_expandable !windows",
     "With PyTorch 2.1 or later, `python -m bfc run --watch script.py` shows "
     "who holds the memory."},
    {"log_more", "pytorch",
     "To see who holds the memory, run the job as `python -m bfc run --watch "
     "script.py`."},

    // What lists the device's processes. bfc's dumps do not name the device.
    {"monitor", "bfc any_platform !gpu", ""},
    {"monitor", "amd", "`rocm-smi --showpids`"},
    {"monitor", "intel", "`xpu-smi ps`"},
    {"monitor", "apple", "Activity Monitor"},
    {"monitor", "tpu", "`tpu-info`"},
    {"monitor", "host", "`top` or the task manager"},
    {"monitor", "", "`nvidia-smi`"},
};

}  // namespace

std::span<const Phrase> Remedies() {
  static const auto* const all = [] {
    auto* rows =
        new std::vector<Phrase>(std::begin(kRemedies), std::end(kRemedies));
    rows->insert(rows->end(), JobRemedies().begin(), JobRemedies().end());
    return rows;
  }();
  return *all;
}

}  // namespace bfc
