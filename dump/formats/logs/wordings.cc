#include "dump/formats/logs/wordings.h"

#include <array>
#include <span>
#include <string_view>

#include "allocator/state/circumstances.h"
#include "allocator/state/state.h"

namespace bfc::internal::logs {
namespace {

#define BFC_TORCH_FAILS                                     \
  "CUDA out of memory <platform=nvidia>|HIP out of memory " \
  "<platform=amd>|XPU out of memory <platform=intel>"

// PyTorch's last sentence names the variable that this build reads.
#define BFC_TORCH_SUGGESTS                                                   \
  "{If reserved {but unallocated memory is large|memory is {>>|>|&gt;&gt;|}" \
  "allocated memory} try setting {max_split_size_mb"                         \
  "<variable=PYTORCH_CUDA_ALLOC_CONF> {to avoid fragmentation. See "         \
  "documentation for Memory Management and|}|}"                              \
  "{PYTORCH_CUDA_ALLOC_CONF <variable=PYTORCH_CUDA_ALLOC_CONF>"              \
  "|PYTORCH_HIP_ALLOC_CONF <variable=PYTORCH_HIP_ALLOC_CONF> <platform=amd>" \
  "|PYTORCH_ALLOC_CONF <variable=PYTORCH_ALLOC_CONF>|}|}"

// Where several match at one place, the longest match wins.
constexpr auto kWordings = std::to_array<Wording>({
    // PyTorch's caching allocator, from 2.1 on.
    {.pattern =
         "{" BFC_TORCH_FAILS "}."
         "^Tried to allocate <request> <clue=segment> $. ^GPU {<#device>|}"
         "^has a total {capacity|capacty} of <card>"
         "^{of which <device_free> is free|} {.|}"
         "^{Process <#pid> has <process> memory in use."
         "|Including non-PyTorch memory, this process has <own> memory in "
         "use.}*"
         "{<cap> allowed;|}"
         "^Of the allocated memory <in_use> is allocated by PyTorch,"
         "{with <private> allocated in private pools (e.g., CUDA Graphs),|}"
         "and <idle> is reserved {by PyTorch but "
         "unallocated.|}" BFC_TORCH_SUGGESTS,
     .framework = Framework::kPyTorch},
    // Up to 2.0, and in Intel's extension.
    {.pattern =
         "{" BFC_TORCH_FAILS "|Current platform "
         "can NOT allocate memory block with size larger than 4GB! "
         "<platform=intel>} {.|}"
         "^Tried to allocate <request> <clue=segment> $^(GPU <#device>;"
         "<clue=no_expandable> <card> ^total capacity;"
         "<in_use> already allocated; {<device_free> free;|} {<cap> allowed;|}"
         "{<idle> cached|<pool> reserved {in total by PyTorch|}} "
         "{)|}" BFC_TORCH_SUGGESTS,
     .framework = Framework::kPyTorch},
    {.pattern = "{" BFC_TORCH_FAILS "}."
                "Tried to allocate more than 1EB memory"
                "<least_request=1152921504606846976>",
     .framework = Framework::kPyTorch},
    {.pattern = "{" BFC_TORCH_FAILS "}."
                "Allocation was preemptively rejected",
     .framework = Framework::kPyTorch,
     .meaning = "The job's own cap stopped it: the request would have passed "
                "`per_process_memory_fraction`, and `throw_on_cudamalloc_oom` "
                "refuses it without first emptying the cache.",
     .tags = "preemptive_cap"},
    {.pattern = "{" BFC_TORCH_FAILS "}",
     .framework = Framework::kPyTorch,
     .role = Role::kSuspect,
     .meaning = "PyTorch ran out of memory on the device. The figures that "
                "tell why are not in this text.",
     .tags = "no_figures figures_cut_off"},

    {.pattern = "{memory allocation|memory mapping} failed with OOM on device "
                "<#device> while trying to {allocate|map} <#bytes> bytes "
                "(free: <#device_free>, total: <#card>)",
     .role = Role::kWarning,
     .meaning = "PyTorch warned that the device refused <bytes bytes> with "
                "<device_free bytes> of <card bytes> free. It then empties its "
                "cache and retries: if no error follows, the job survived, at "
                "the edge of the card."},

    // PyTorch's other allocators.
    {.pattern = "MPS backend out of memory $^(MPS allocated: <in_use> <idle=0>,"
                "other allocations: <own_outside> {, max allowed: <card>|})."
                "Tried to allocate <request>",
     .platform = Platform::kApple,
     .framework = Framework::kPyTorch},
    {.pattern = "Invalid buffer size: <request>",
     .platform = Platform::kApple,
     .framework = Framework::kPyTorch,
     .meaning = "One tensor of <request> is more than Metal allows for one "
                "buffer on this Mac, however much memory is free.",
     .tags = "metal_buffer"},
    {.pattern = "Allocation on device {<#device>|} would exceed allowed memory"
                "<clue=malloc_async> $~^Currently allocated: <in_use>"
                "~Requested: <request> ~Device limit: <card>"
                "~Free (according to CUDA): <device_free>"
                "{~memory fraction) ~: <cap>|}",
     .platform = Platform::kNvidia,
     .framework = Framework::kPyTorch},
    {.pattern = "Allocation on device <clue=malloc_async>",
     .platform = Platform::kNvidia,
     .framework = Framework::kPyTorch,
     .role = Role::kSuspect,
     .meaning = "The GPU ran out of memory under PyTorch's cudaMallocAsync "
                "backend. This build cuts the message before its figures, so "
                "it cannot tell why.",
     .tags = "no_figures async_figures_cut_off"},
    {.pattern = "DefaultCPUAllocator: can't allocate memory: you tried to "
                "allocate <request> <refused=1>",
     .platform = Platform::kHost,
     .framework = Framework::kPyTorch,
     .meaning = "The machine's RAM ran out, not the GPU's memory: the system "
                "refused <request> for a tensor on the CPU.",
     .tags = "ram one_tensor_in_ram"},
    {.pattern = "DefaultCPUAllocator: not enough memory: you tried to allocate "
                "<request> <refused=1>",
     .platform = Platform::kHost,
     .framework = Framework::kPyTorch,
     .meaning = "The machine's RAM ran out, not the GPU's memory: the system "
                "refused <request> for a tensor on the CPU.",
     .tags = "ram one_tensor_in_ram page_file"},
    {.pattern = "PyTorch CUDA memory summary, device ID <#device>"
                "<no_request=1> ~CUDA OOMs: <#ooms>"
                "~~Allocated memory \\| <in_use> \\| <peak>"
                "~~~~~~~GPU reserved memory \\| <pool>",
     .framework = Framework::kPyTorch,
     .role = Role::kSymptom,
     .meaning = "This is PyTorch's summary of its pool, which names neither a "
                "failed request nor the device's size. Failures so far: "
                "<ooms>. Tensors peaked at <peak>."},

    // bfc's own allocator, under `bfc run`.
    {.pattern = "{CUDA out of memory. Tried to allocate <asked>. bfc:"
                "|bfc: out of memory} ~~~~^[bfc on {GPU <#device>"
                "<platform=nvidia>|the CPU}, in bytes: <refused=1>"
                "request=<#request> in_use=<#in_use> pool=<#pool>"
                "largest_free=<#hole> limit=<#limit> page=<#page>"
                "{private_idle=<#graphs> device_free=<#device_free>"
                "device_total=<#card> {cap=<#cap>]|}|}",
     .platform = Platform::kHost,
     .framework = Framework::kBfc},
    {.pattern = "bfc: out of memory:",
     .framework = Framework::kBfc,
     .role = Role::kSymptom,
     .meaning = "bfc's own allocator ran out of memory. Its error says why, "
                "and has no more figures than that.",
     .tags = "bfc_figures_cut_off"},

    // Outside any pool.
    {.pattern = "{CUDA error <platform=nvidia>|CUDA Error <platform=nvidia>"
                "|CUDA runtime error (2) <platform=nvidia>|cuda runtime error "
                "(2) <platform=nvidia>"
                "|CUDA failure 2 <platform=nvidia>|Cuda failure {2|} "
                "<platform=nvidia>|Triton Error [CUDA] <platform=nvidia>"
                "|HIP error <platform=amd>|ROCm error <platform=amd>}"
                "{:|'} out of memory",
     .role = Role::kSymptom,
     .meaning = "The GPU's memory ran out, and the message has no figures. If "
                "the job had only just started, most likely another process "
                "holds the device; if not, the job itself filled it.",
     .tags = "no_figures driver"},
    {.pattern = "CUDA driver error: out of memory",
     .platform = Platform::kNvidia,
     .framework = Framework::kPyTorch,
     .role = Role::kSymptom,
     .meaning = "The driver ran out of memory in a direct call, most often "
                "while mapping pages for expandable segments. The message has "
                "no figures.",
     .tags = "no_figures driver mapping"},
    {.pattern = "{CUBLAS_STATUS_ALLOC_FAILED <platform=nvidia>"
                "|HIPBLAS_STATUS_ALLOC_FAILED <platform=amd>} when calling",
     .framework = Framework::kPyTorch,
     .role = Role::kSymptom,
     .meaning = "The BLAS library found no memory to start with, outside "
                "PyTorch's pool. The message has no figures.",
     .tags = "no_figures driver blas"},
    {.pattern = "failed to create cublas handle: {CUBLAS_STATUS_ALLOC_FAILED"
                "|CUBLAS_STATUS_NOT_INITIALIZED|the resource allocation failed"
                "|cublas error|the library was not initialized}",
     .platform = Platform::kNvidia,
     .role = Role::kSymptom,
     .meaning = "cuBLAS could not start, which nearly always means that no "
                "memory was left for it outside the framework's pool.",
     .tags = "library_start"},
    {.pattern = "{Could not|could not} create cudnn handle:"
                "CUDNN_STATUS_{ALLOC_FAILED|INTERNAL_ERROR}",
     .platform = Platform::kNvidia,
     .role = Role::kSymptom,
     .meaning = "cuDNN could not start, which most often means that no memory "
                "was left for it outside the framework's pool.",
     .tags = "library_start"},
    {.pattern = "{CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation"
                "|CUBLAS_STATUS_ALLOC_FAILED|CUDNN_STATUS_ALLOC_FAILED"
                "|CUFFT_ALLOC_FAILED|CUSOLVER_STATUS_ALLOC_FAILED"
                "|CUSPARSE_STATUS_ALLOC_FAILED"
                "|hipErrorOutOfMemory <platform=amd>}",
     .platform = Platform::kNvidia,
     .role = Role::kSuspect,
     .meaning = "The driver or one of its libraries was refused memory on the "
                "device. The message has no figures, so it cannot tell why.",
     .tags = "no_figures"},

    // XLA and TensorFlow. Their usual errors are in message_shapes.cc.
    {.pattern = "Ran out of memory in memory space hbm. Used <request> of "
                "<limit> hbm",
     .platform = Platform::kTpu,
     .framework = Framework::kJax,
     .meaning = "The compiled program needs <request>, and the TPU has "
                "<limit> for it. It failed while compiling, so nothing else "
                "that the job holds is to blame."},
    {.pattern = "Ran out of memory in memory space vmem",
     .platform = Platform::kTpu,
     .framework = Framework::kJax,
     .meaning = "One kernel needs more of the TPU's small on-chip memory "
                "(vmem) than there is. The main memory was not full.",
     .tags = "vmem"},
    {.pattern = "Attempting to {allocate|reserve} <request>"
                "{at the bottom of memory|}. That was not possible. $There are "
                "<idle> free {, <kept> reserved, and <hole> reservable"
                "|~largest contiguous region of free memory is <hole>|}",
     .platform = Platform::kTpu,
     .framework = Framework::kJax},
    {.pattern = "Could not allocate <#request> bytes in memory <$memory>;"
                "<#hole> bytes allocatable, <#idle> bytes available",
     .platform = Platform::kTpu,
     .framework = Framework::kJax},
    {.pattern =
         "The byte size of input/output arguments (<#arguments>) exceeds "
         "the base limit (<#half_limit>)",
     .role = Role::kWarning,
     .meaning = "XLA warned that a function's arguments and results alone "
                "take <arguments bytes>, against its limit of <half_limit "
                "bytes>."},
    {.pattern = "Can't reduce memory use below {<target>|-<target>}"
                "~only reduced to <function>",
     .role = Role::kWarning,
     .meaning = "XLA warned that a compiled function needs <function> even "
                "with recomputation."},
    {.pattern = "{could not allocate pinned host memory of size: <#bytes>"
                "|failed to alloc <#bytes> bytes on host:"
                "{CUDA_ERROR_OUT_OF_MEMORY|}} <refused=1>",
     .platform = Platform::kPinnedHost,
     .role = Role::kWarning,
     .meaning = "The system refused <bytes bytes> of pinned host memory."},
    {.pattern =
         "failed to allocate <asked TiB> TiB (<#bytes> bytes) from device"
         "{: CUDA_ERROR_OUT_OF_MEMORY|: HIP_ERROR_OutOfMemory <platform=amd>|}",
     .role = Role::kWarning,
     .meaning = "The pool asked the driver for <asked>, which no device has: "
                "a size is corrupt, or the device's own size was misread."},
    {.pattern = "cuMemAllocAsync failed to allocate <#request>"
                "<clue=malloc_async> {bytes|} {: ~Free memory/Total memory:"
                "<#device_free>/<#card>|}",
     .platform = Platform::kNvidia,
     .framework = Framework::kTensorFlow,
     .role = Role::kPrelude},
    {.pattern = "Dst tensor is not initialized",
     .framework = Framework::kTensorFlow,
     .role = Role::kSequel,
     .meaning = "The GPU had no room for an array that was copied to it whole: "
                "that is what \"Dst tensor is not initialized\" means. Usually "
                "it is the entire data set, given to `fit` or `predict`.",
     .tags = "whole_array"},

    // Loaders of models.
    {.pattern = "{Some modules are dispatched on the CPU or the disk"
                "|You are trying to offload the whole model to the disk"
                "|We need an `offload_dir` to dispatch this model"
                "|The current `device_map` had weights offloaded to the disk}",
     .library = "Transformers",
     .role = Role::kSymptom,
     .meaning = "The model's weights do not fit in the GPU's free memory, so "
                "the loader put some of them elsewhere, and then refused to go "
                "on. No batch size or allocator setting changes that.",
     .tags = "dispatched"},

    // Kernels and other drivers.
    {.pattern = "out of resource: shared memory, Required: <#needs>, Hardware "
                "limit: <#has>",
     .library = "Triton",
     .meaning = "One Triton kernel needs <needs bytes> of the GPU's small "
                "on-chip shared memory, and this card has <has bytes>. The "
                "main memory was not full.",
     .tags = "on_chip"},
    {.pattern = "kIOGPUCommandBufferCallbackErrorOutOfMemory",
     .platform = Platform::kApple,
     .library = "Metal",
     .role = Role::kSymptom,
     .meaning = "Metal ran out of the share of the Mac's unified memory that "
                "the GPU may use. The message has no figures.",
     .tags = "metal"},
    {.pattern = "Attempting to allocate <request> which is greater than the "
                "maximum allowed buffer size of <#most>",
     .platform = Platform::kApple,
     .library = "MLX",
     .meaning = "One array of <request> is more than the <most bytes> that "
                "Metal allows for one buffer on this Mac.",
     .tags = "metal_buffer"},
    {.pattern = "Could not allocate tensor with <request>. There is not enough "
                "GPU video memory available",
     .library = "DirectML",
     .meaning = "The GPU had no room for a tensor of <request>. DirectML does "
                "not say who holds the rest.",
     .tags = "device_full directml"},

    // Servers.
    {.pattern =
         "Not enough memory. Please try to increase --mem-fraction-static",
     .library = "SGLang",
     .meaning = "SGLang has no memory left for its KV cache: the weights take "
                "all of the share that `--mem-fraction-static` gives it.",
     .tags = "sglang sglang_no_cache"},
    {.pattern = "{Prefill|Decode} out of memory. Try to lower your batch size",
     .library = "SGLang",
     .meaning = "SGLang's KV cache had no free slots for the running requests. "
                "The GPU itself was not full.",
     .tags = "sglang sglang_cache_full"},
    {.pattern = "Not enough memory to handle {<#tokens> total tokens with|} "
                "<#tokens> prefill tokens",
     .library = "TGI",
     .role = Role::kSequel,
     .meaning = "TGI's trial run of <tokens> prompt tokens at once does not "
                "fit beside the weights.",
     .tags = "tgi"},
    {.pattern = "model requires more system memory (<request>) than is "
                "available (<limit>)",
     .platform = Platform::kHost,
     .library = "Ollama",
     .meaning = "The machine's RAM is too little: the model and its context "
                "need <request> besides what goes on a GPU, and <limit> is "
                "available.",
     .tags = "ollama ram"},
    {.pattern = "{model requires more system memory than is currently available"
                "|memory layout cannot be allocated"
                "|model request too large for system}",
     .library = "Ollama",
     .role = Role::kSymptom,
     .meaning = "Ollama found no way to fit the model and its context in the "
                "memory that is free. The message has no figures.",
     .tags = "ollama"},
    {.pattern = "cudaMalloc failed: out of memory",
     .platform = Platform::kNvidia,
     .role = Role::kSymptom,
     .meaning = "The GPU's memory ran out. The message has no figures, so it "
                "cannot tell whether this job filled it.",
     .tags = "no_figures"},
    {.pattern = "Free memory on device {cuda:<#device>|} (<device_free GiB>/"
                "<card>) on startup is less than desired GPU memory "
                "utilization (<$fraction>, <request>) <pool=0>",
     .library = "vLLM",
     .meaning = "vLLM will not start: it is told to take <fraction> of the "
                "device, which is <request>, and only <device_free> is free.",
     .tags = "vllm_startup free_fraction=<free_fraction>"},
    {.pattern =
         "max seq len (<#length>), {(|}<request> KV cache is needed, which "
         "is larger than the available KV cache memory (<limit>)"
         "{~estimated maximum model length is <#fits>|}",
     .library = "vLLM",
     .meaning = "vLLM's KV cache cannot hold one request of the full length: "
                "<length> tokens need <request>, and <limit> is left after "
                "the weights.",
     .tags = "vllm_length {fits=<fits>|}"},
    {.pattern = "max seq len (<#length>) is larger than the maximum number of "
                "tokens that can be stored in KV cache (<#fits>)",
     .library = "vLLM",
     .meaning = "vLLM's KV cache cannot hold one request of the full length: "
                "it has room for <fits> tokens, not <length>.",
     .tags = "vllm_length fits=<fits>"},
    {.pattern = "CUDA out of memory occurred when warming up <$part> with "
                "<#requests> dummy requests",
     .library = "vLLM",
     .role = Role::kSequel,
     .meaning = "vLLM's KV cache left too little memory for its trial run of "
                "<requests> requests at once.",
     .tags = "vllm_warm_up requests=<requests>"},
    {.pattern = "No available memory for the cache blocks",
     .library = "vLLM",
     .meaning = "vLLM has no memory left for its KV cache: the weights and a "
                "trial run take all that it is allowed.",
     .tags = "vllm_no_cache"},
    {.pattern = "allocating <request> on device <#device>: cudaMalloc failed: "
                "out of memory <refused=1>"
                "{ggml_gallocr_reserve_n <compute=1>|}"
                "{~failed to allocate {CUDA|ROCm <platform=amd>} <#device> "
                "buffer of size <#request>|}"
                "{~{error loading model <weights=1>|kv cache <cache=1>"
                "|compute <compute=1>}|}",
     .platform = Platform::kNvidia,
     .library = "llama.cpp",
     .meaning = "The GPU has no room for {the model's weights<weights ?>|the "
                "KV cache<cache ?>|the compute buffers<compute ?>|a buffer}: "
                "llama.cpp asked it for <request>.",
     .tags = "llama_cpp {ggml_weights<weights ?>|ggml_compute<compute ?>|}"},
    {.pattern = "ggml_vulkan: Device memory allocation of size <#request> "
                "failed <refused=1>"
                "{~exceeds device <too_large=1>|}"
                "{~~failed to allocate compute <compute=1>|}",
     .library = "llama.cpp",
     .meaning =
         "Vulkan refused a buffer of <request>: {<too_large ?>its driver "
         "allows no single buffer that large, however much is free|the "
         "GPU is full, or its driver allows no single buffer that "
         "large}.",
     .tags = "llama_cpp {ggml_compute<compute ?>|ggml_weights}"},
    {.pattern = "error loading model: unable to allocate {CUDA|ROCm "
                "<platform=amd>|Vulkan|SYCL|Metal|backend}",
     .library = "llama.cpp",
     .role = Role::kSymptom,
     .meaning =
         "The GPU has no room for the model's weights. The message has no "
         "figures.",
     .tags = "llama_cpp ggml_weights"},
    {.pattern = "ggml_backend_cpu_buffer_type_alloc_buffer: failed to allocate "
                "buffer of size <#request> <refused=1>",
     .platform = Platform::kHost,
     .library = "llama.cpp",
     .meaning = "The machine's RAM ran out, not the GPU's memory: the system "
                "refused llama.cpp <request>.",
     .tags = "llama_cpp ram page_file"},
    {.pattern = "Error Code 2: OutOfMemory (Requested size was <request>"
                "<refused=1>",
     .platform = Platform::kNvidia,
     .library = "TensorRT",
     .meaning = "The device refused TensorRT <request>. The message does not "
                "say who holds the rest.",
     .tags = "tensorrt"},
    {.pattern = "Error Code 2: OutOfMemory (no further information)"
                "~~~Skipping tactic",
     .platform = Platform::kNvidia,
     .library = "TensorRT",
     .role = Role::kWarning,
     .meaning = "TensorRT skipped a tactic for which the device had no room, "
                "and went on building."},
    {.pattern = "{Error Code 1: Cuda Runtime (out of memory)"
                "|Cuda Error in allocate: 2 (out of memory)"
                "|Error Code 2: OutOfMemory}",
     .platform = Platform::kNvidia,
     .library = "TensorRT",
     .role = Role::kSymptom,
     .meaning = "The device refused TensorRT memory. The message has no "
                "figures, so it cannot tell who holds it.",
     .tags = "tensorrt no_figures"},

    // Array libraries.
    {.pattern = "Out of memory allocating <request> (allocated so far: <pool>,"
                "limit set to: <cap>)",
     .library = "CuPy",
     .meaning = "CuPy's pool is at the job's own cap: it holds <pool> of "
                "<cap>, and was asked for <request> more.",
     .tags = "cupy_cap"},
    {.pattern = "Out of memory allocating <request> (allocated so far: <pool>)"
                "<refused=1>",
     .library = "CuPy",
     .meaning = "The device refused CuPy <request> beyond the <pool> that its "
                "pool holds. The message does not give the device's size.",
     .tags = "cupy"},
    {.pattern = "Out of memory error on GPU <#device>. Cannot allocate "
                "<request> memory on GPU <#device>, ${<used> memory has been "
                "allocated and|} available memory is only <device_free>",
     .library = "Paddle",
     .meaning = "The device is too full for Paddle's request for <request>{: "
                "only <device_free> is free|}. The message does not say how "
                "much of it this job holds.",
     .tags = "device_full"},
    {.pattern = "[Upstream <request>][FAILURE maximum pool size exceeded",
     .library = "RMM",
     .meaning = "RMM's pool could not grow by <request>: it is at its maximum "
                "size, or the device is full. The message does not say which.",
     .tags = "rmm_pool"},
    {.pattern = "RMM failure at: ~Maximum pool size exceeded",
     .library = "RMM",
     .role = Role::kSymptom,
     .meaning = "RMM's pool could not grow: it is at its maximum size, or the "
                "device is full. The message has no figures.",
     .tags = "rmm_pool"},
    {.pattern = "std::bad_alloc: {out_of_memory: CUDA error|CUDA error at:"
                "~cudaErrorMemoryAllocation}",
     .platform = Platform::kNvidia,
     .library = "RMM",
     .role = Role::kSymptom,
     .meaning = "The device refused RMM more memory. The message has no "
                "figures, so it cannot tell who holds it.",
     .tags = "rmm no_figures"},
    {.pattern = "Unable to allocate {<request> for an|} array with shape "
                "(<$shape>) and data type <refused=1>"
                "{{float64|int64|uint64|complex64|object|datetime64} <item=8>"
                "|{float32|int32|uint32} <item=4>|{float16|int16|uint16} "
                "<item=2>|{int8|uint8|bool} <item=1>|complex128 <item=16>|}",
     .platform = Platform::kHost,
     .library = "NumPy",
     .meaning = "The machine's RAM has no room for one NumPy array of shape "
                "(<shape>){, which takes <request>|}.",
     .tags = "ram array"},

    // The host refuses to commit or share memory.
    {.pattern = "{The paging file is too small|WinError 1455|os error 1455}",
     .platform = Platform::kHost,
     .role = Role::kSymptom,
     .meaning = "The machine's RAM and page file ran out together, not the "
                "GPU's memory: Windows refused to commit more.",
     .tags = "ram commit page_file"},
    {.pattern = "unable to mmap <request> from file ~~Cannot allocate memory "
                "<refused=1>",
     .platform = Platform::kHost,
     .meaning = "The system refused to map a file of <request> into RAM. The "
                "GPU is not the cause.",
     .tags = "ram commit"},
    {.pattern = "{This might be caused by insufficient shared memory"
                "|workers are out of shared memory"
                "|unable to write to file \\</torch_"
                "|unable to allocate shared memory(shm)"
                "|Error while creating shared memory segment"
                "|failed to extend /dev/shm/nccl}",
     .platform = Platform::kHost,
     .role = Role::kSymptom,
     .told_by_bystander = true,
     .meaning = "Shared memory (/dev/shm) is most likely full: processes hand "
                "tensors to each other through it. The GPU is not the cause.",
     .tags = "shared_memory"},

    // Killed for the host's memory. No allocation failed.
    {.pattern = "{Task was killed due to the node running low on memory"
                "|killed due to memory pressure (OOM)}"
                "{~~~memory used=<task>|} {~was running was <used>/<card>|}",
     .platform = Platform::kHost,
     .library = "Ray",
     .role = Role::kSymptom,
     .told_by_bystander = true,
     .meaning = "Ray killed a worker because the node's RAM was nearly full"
                "{ (<used> of <card>)|}. No allocation failed, and the GPU is "
                "not the cause.{ The worker itself held <task>.|}",
     .tags = "killed ray_monitor"},
    {.pattern = "DataLoader worker (pid <#pid>) is killed by signal: Killed",
     .platform = Platform::kHost,
     .library = "PyTorch",
     .role = Role::kSymptom,
     .told_by_bystander = true,
     .meaning = "A data-loading worker was killed, nearly always because the "
                "RAM of the machine or its container ran out. The GPU is not "
                "the cause.",
     .tags = "killed loader"},
    {.pattern = "DataLoader worker (pid <#pid>) is killed by signal: Bus error",
     .platform = Platform::kHost,
     .library = "PyTorch",
     .role = Role::kSymptom,
     .told_by_bystander = true,
     .meaning = "A data-loading worker most likely ran out of shared memory "
                "(/dev/shm). The GPU is not the cause.",
     .tags = "shared_memory loader"},
    {.pattern = "{Out of memory: Kill|Memory cgroup out of memory: Kill"
                "|oom-kill event|oom_kill event|OOMKilled}"
                "{~~anon-rss:<resident>|}",
     .platform = Platform::kHost,
     .library = "Linux",
     .role = Role::kSymptom,
     .told_by_bystander = true,
     .meaning = "Linux killed a process because the RAM of the machine or its "
                "container ran out{, when the process held <resident>|}. No "
                "allocation failed, and the GPU is not the cause.",
     .tags = "killed"},
});

#undef BFC_TORCH_FAILS
#undef BFC_TORCH_SUGGESTS

}  // namespace

std::span<const Wording> Wordings() { return kWordings; }

}  // namespace bfc::internal::logs
