// The advice for messages whose words, and not their figures, tell the cause.
// The words are the tags of dump/formats/logs/wordings.cc and guesses.cc.
#include <span>

#include "dump/answer/advice.h"

namespace bfc {
namespace {

constexpr Step kSteps[] = {
    // The host's memory.
    {"killed unsure",
     "Confirm it with `sudo dmesg -T`, which then says \"Out of memory: Killed "
     "process\"{<ray_worker ?>; if not, read the worker's own log, in "
     "`/tmp/ray/session_latest/logs`| (under Slurm, `sacct -o "
     "State,MaxRSS`)}."},
    {"ram page_file|windows commit|!over_1_gib !array",
     "{<!windows !commit ?>On Windows, enlarge|Enlarge} the page file (System, "
     "Advanced, Performance, Virtual memory), and close other programs."},
    {"ram commit !page_file !windows",
     "Add swap or RAM, or lift the limit that refused it: `ulimit -v`, or "
     "`vm.overcommit_memory`."},
    {"ram commit page_file !loading !application",
     "Use fewer data-loading workers: on Windows each loads the framework's "
     "libraries anew, at gigabytes apiece."},
    {"ram|killed", "<less_ram>"},
    {"ram array",
     "If the array is small beside the machine's RAM, the rest was full "
     "already, or this is a 32-bit Python."},
    {"ram|killed",
     "Close other programs, or give the job more RAM{<killed ?>: `--mem` in "
     "Slurm, the container's memory limit, or `memory` in `.wslconfig`|}."},
    {"shared_memory",
     "In Docker, pass `--shm-size=8g` or `--ipc=host`; in Kubernetes, mount an "
     "`emptyDir` with `medium: Memory` at /dev/shm."},
    {"shared_memory",
     "Lower a loader's `num_workers`; with 0 it needs no shared memory."},
    {"runtime_heap",
     "Raise the heap's limit: `NODE_OPTIONS=--max-old-space-size=8192` for "
     "Node, `-Xmx8g` for Java."},

    // Servers.
    {"vllm_startup !others", "<look_at_the_card>"},
    {"vllm_startup",
     "If the device has to be shared, lower <server_share> to <free_fraction> "
     "or less."},
    {"vllm_length",
     "{Set `--max-model-len <fits>` or less|Lower `--max-model-len`}."},
    {"vllm_length",
     "To keep the length, raise <server_share>, set `--kv-cache-dtype fp8`, or "
     "use a larger `--tensor-parallel-size`."},
    {"vllm_warm_up",
     "Lower `--max-num-seqs` below <requests>, or lower <server_share>."},
    {"vllm_no_cache",
     "Raise <server_share>, or lower `--max-model-len` and "
     "`--max-num-batched-tokens`."},
    {"vllm_no_cache",
     "Use a quantized model, or a larger `--tensor-parallel-size`."},
    {"sglang_no_cache|sglang_cache_full",
     "Raise <server_share>, by 0.05 at a time, up to about 0.9."},
    {"sglang_no_cache",
     "If that runs out too, use a quantized model, or a larger `--tp-size`."},
    {"sglang_cache_full",
     "Lower `--max-running-requests` or `--chunked-prefill-size`."},
    {"vllm_no_cache|sglang_no_cache", "<look_at_the_card>"},
    {"ollama|llama_cpp|metal|dispatched !host", "<job_shrink>"},
    {"ollama !host", "<job_hold_less>"},
    {"dispatched",
     "If the model should fit, the GPU was not empty: free a model loaded "
     "before (restart the notebook), or look with <monitor> for another "
     "process."},
    {"metal",
     "Close other programs, or let the GPU use more of the RAM: `sudo sysctl "
     "iogpu.wired_limit_mb=N`, with N some gigabytes below all of it."},
    {"ollama|llama_cpp !host !metal !others", "<look_at_the_card>"},

    // One buffer or one kernel.
    {"metal_buffer",
     "Use smaller inputs or a smaller batch, or compute that tensor in slices. "
     "Attention grows with the square of the length or resolution."},
    {"vmem",
     "Use smaller blocks in that kernel, or raise its `vmem_limit_bytes`."},
    {"on_chip",
     "Lower the kernel's block sizes or `num_stages`. If it is a library's, "
     "use 16 bits, a newer release or another backend; the batch is no "
     "matter."},
    {"whole_array",
     "Feed it in pieces, from a generator, a `keras.utils.PyDataset` or a "
     "`tf.data` pipeline built under `tf.device(\"CPU\")`. A smaller "
     "`batch_size` does not help."},
    {"whole_array",
     "If it fails only after several runs in one process, call "
     "`keras.backend.clear_session()` and `gc.collect()` between them."},
    {"whole_array", "<look_at_the_card>"},

    // Libraries with pools of their own.
    {"library_start",
     "Leave room outside the pool: {<!jax ?>in TensorFlow set "
     "`TF_FORCE_GPU_ALLOW_GROWTH=true`, and |}in JAX set "
     "`XLA_PYTHON_CLIENT_PREALLOCATE=false`. A smaller batch does not help, "
     "since the pool takes its share at the start."},
    {"library_start", "<look_at_the_card>"},
    {"preemptive_cap",
     "Raise `per_process_memory_fraction`, or turn `throw_on_cudamalloc_oom` "
     "off."},
    {"misread_device",
     "See with <monitor> how much the device really has, and try a newer "
     "driver."},
    {"preemptive_cap|misread_device", "<shrink>"},
    {"bfc_figures_cut_off",
     "Run the job with `bfc run --dump state.pb`, and analyze that file to see "
     "who holds the memory."},
    {"cupy_cap",
     "Raise or remove the cap: `CUPY_GPU_MEMORY_LIMIT`, or the pool's "
     "`set_limit`."},
    {"cupy|cupy_cap",
     "{<cupy ?>If the two come to about the device's size, work|Work} in "
     "pieces "
     "or in float32, and delete arrays that are no longer needed: each "
     "operation makes a temporary."},
    {"cupy",
     "If they come to much less, look with <monitor> for another process, or a "
     "second framework in this one."},
    {"rmm_pool", "If the device has room, raise `maximum_pool_size`."},
    {"rmm|rmm_pool",
     "Work in smaller partitions, or let the data spill to RAM "
     "(`CUDF_SPILL=on`, or managed memory)."},
    {"tensorrt",
     "Build the engine for smaller largest shapes, or with a smaller "
     "workspace, and make fewer execution contexts at once."},
    {"rmm|tensorrt", "<look_at_the_card>"},
};

// For a device that ran out, of which the text says no more.
constexpr Step kBlindSteps[] = {
    {"which_memory",
     "Watch `nvidia-smi` and `free -h` during a run, to see which fills up."},
    {"", "<cure_part>"},
    {"pinning",
     "Under WSL little memory can be pinned. Elsewhere, free some RAM, or "
     "raise `ulimit -l`."},
    // Work under way suggests that the job filled the device by itself.
    {"!pinning !starting !others "
     "under_way|whisper|device_full|async_figures_cut_off|waking",
     "<shrink>"},
    {"!pinning !which_memory !others !directml !waking", "<look_at_the_card>"},
    {"!pinning !starting", "<shrink>"},
    {"starting",
     "With several ranks, call `torch.cuda.set_device(local_rank)` before any "
     "other use of CUDA, or all of them start on GPU 0."},
    {"!pinning !starting !mapping !blas pytorch", "<hold_less>"},
    {"mapping",
     "If `expandable_segments` is on, run once without it: the error then has "
     "figures, or goes away."},
    {"blas|unsure",
     "If the device has room, an earlier kernel has failed, often on an index "
     "out of range: run once on the CPU to see it."},
    {"driver !mapping !blas !pinning !waking !server !application",
     "If the device has room, suspect pinned host memory: turn `pin_memory` "
     "off, above all under WSL."},
    {"figures_cut_off",
     "Give bfc the whole message, from \"Tried to allocate\" to \"reserved by "
     "PyTorch\"."},
    {"async_figures_cut_off",
     "For the figures, run once with PyTorch's own allocator: remove "
     "`backend:cudaMallocAsync` from its settings (in ComfyUI, pass "
     "`--disable-cuda-malloc`)."},
};

}  // namespace

std::span<const Step> MessageSteps() { return kSteps; }
std::span<const Step> BlindSteps() { return kBlindSteps; }

}  // namespace bfc
