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

constexpr std::string_view kLookAtTheCard =
    "Look with <monitor> just before the failure. If another process is on "
    "the device, stop it or pick another device.";
constexpr std::string_view kGiveMoreRam =
    "Close other programs, or give the job or its container more RAM.";
constexpr std::string_view kHoldLessInRam =
    "Hold less in RAM: load data in pieces, use fewer workers, or look for a "
    "list or cache that grows.";
constexpr std::string_view kLetDataSpill =
    "Work in smaller partitions, or let the data spill to RAM "
    "(`CUDF_SPILL=on`, or managed memory).";
constexpr std::string_view kShrinkTheEngine =
    "Build the engine for smaller largest shapes, or with a smaller "
    "workspace, and make fewer execution contexts at once.";
constexpr std::string_view kLeaveRoomForLibraries =
    "Leave room outside the pool: in TensorFlow set "
    "`TF_FORCE_GPU_ALLOW_GROWTH=true`, and in JAX lower "
    "`XLA_PYTHON_CLIENT_MEM_FRACTION`. A smaller batch does not help, since "
    "the pool takes its share at the start.";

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
     .remedies = {"Raise `per_process_memory_fraction`, or turn "
                  "`throw_on_cudamalloc_oom` off.",
                  "Use a smaller batch or shorter inputs."}},
    {.pattern = "{" BFC_TORCH_FAILS "}",
     .framework = Framework::kPyTorch,
     .role = Role::kSuspect,
     .meaning = "PyTorch ran out of memory on the device. The figures that "
                "tell why are not in this text.",
     .remedies = {"Give bfc the whole message, from \"Tried to allocate\" to "
                  "\"reserved by PyTorch\"."}},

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
     .remedies = {"Use smaller inputs or a smaller batch, or compute that "
                  "tensor in slices. Attention grows with the square of the "
                  "length or resolution."}},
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
     .remedies = {"<shrink>", kLookAtTheCard,
                  "For the figures, run once with PyTorch's own allocator: "
                  "remove `backend:cudaMallocAsync` from its settings (in "
                  "ComfyUI, pass `--disable-cuda-malloc`)."}},
    {.pattern = "DefaultCPUAllocator: can't allocate memory: you tried to "
                "allocate <request> <refused=1>",
     .platform = Platform::kHost,
     .framework = Framework::kPyTorch,
     .meaning = "The machine's RAM ran out, not the GPU's memory: the system "
                "refused <request> for a tensor on the CPU.",
     .remedies = {"If that is more than the machine has, check the tensor's "
                  "shape, and compute it in slices or use a smaller batch.",
                  kHoldLessInRam, kGiveMoreRam}},
    {.pattern = "DefaultCPUAllocator: not enough memory: you tried to allocate "
                "<request> <refused=1>",
     .platform = Platform::kHost,
     .framework = Framework::kPyTorch,
     .meaning = "The machine's RAM ran out, not the GPU's memory: the system "
                "refused <request> for a tensor on the CPU.",
     .remedies = {"If that is small beside the machine's RAM, then RAM and "
                  "page file were full already: on Windows, enlarge the page "
                  "file, and close other programs.",
                  "If it is large, check the tensor's shape, and compute it in "
                  "slices or use a smaller batch.",
                  kHoldLessInRam}},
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
     .remedies = {"Run the job with `bfc run --dump state.pb`, and analyze "
                  "that file to see who holds the memory."}},

    // Outside any pool.
    {.pattern = "{CUDA error <platform=nvidia>|CUDA runtime error (2) "
                "<platform=nvidia>|cuda runtime error (2) <platform=nvidia>"
                "|CUDA failure 2 <platform=nvidia>|Cuda failure {2|} "
                "<platform=nvidia>|Triton Error [CUDA] <platform=nvidia>"
                "|HIP error <platform=amd>|ROCm error <platform=amd>}"
                "{:|'} out of memory",
     .role = Role::kSymptom,
     .meaning = "The driver ran out of memory outside the framework's pool: "
                "for a context, a library, pinned host memory or a graph. The "
                "message has no figures, so it cannot tell which.",
     .remedies = {"Look with <monitor> just before the failure. If the job "
                  "fails at its start, the device is most likely full of "
                  "another process, or every rank is using device 0.",
                  "If it fails later, its own pool has left the driver too "
                  "little: use a smaller batch, or free the pool's cache "
                  "first.",
                  "If the device has room, suspect pinned host memory: turn "
                  "`pin_memory` off, above all under WSL."}},
    {.pattern = "CUDA driver error: out of memory",
     .platform = Platform::kNvidia,
     .framework = Framework::kPyTorch,
     .role = Role::kSymptom,
     .meaning = "The driver ran out of memory in a direct call, most often "
                "while mapping pages for expandable segments. The message has "
                "no figures.",
     .remedies = {kLookAtTheCard,
                  "If `expandable_segments` is on, run once without it: the "
                  "error then has figures, or goes away."}},
    {.pattern = "{CUBLAS_STATUS_ALLOC_FAILED <platform=nvidia>"
                "|HIPBLAS_STATUS_ALLOC_FAILED <platform=amd>} when calling",
     .framework = Framework::kPyTorch,
     .role = Role::kSymptom,
     .meaning = "The BLAS library found no memory to start with, outside "
                "PyTorch's pool. The message has no figures.",
     .remedies = {kLookAtTheCard,
                  "If the job fills the device by itself, use a smaller batch "
                  "or model.",
                  "If the device has room, an earlier kernel has failed, often "
                  "on an index out of range: run once on the CPU to see it."}},
    {.pattern = "failed to create cublas handle: {CUBLAS_STATUS_ALLOC_FAILED"
                "|CUBLAS_STATUS_NOT_INITIALIZED|the resource allocation failed"
                "|cublas error|the library was not initialized}",
     .platform = Platform::kNvidia,
     .role = Role::kSymptom,
     .meaning = "cuBLAS could not start, which nearly always means that no "
                "memory was left for it outside the framework's pool.",
     .remedies = {kLeaveRoomForLibraries, kLookAtTheCard}},
    {.pattern = "{Could not|could not} create cudnn handle:"
                "CUDNN_STATUS_{ALLOC_FAILED|INTERNAL_ERROR}",
     .platform = Platform::kNvidia,
     .role = Role::kSymptom,
     .meaning = "cuDNN could not start, which most often means that no memory "
                "was left for it outside the framework's pool.",
     .remedies = {kLeaveRoomForLibraries, kLookAtTheCard}},
    {.pattern = "{CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation"
                "|CUBLAS_STATUS_ALLOC_FAILED|CUDNN_STATUS_ALLOC_FAILED"
                "|CUFFT_ALLOC_FAILED|CUSOLVER_STATUS_ALLOC_FAILED"
                "|CUSPARSE_STATUS_ALLOC_FAILED"
                "|hipErrorOutOfMemory <platform=amd>}",
     .platform = Platform::kNvidia,
     .role = Role::kSuspect,
     .meaning = "The driver or one of its libraries was refused memory on the "
                "device. The message has no figures, so it cannot tell why.",
     .remedies = {kLookAtTheCard,
                  "If the job fills the device by itself, use smaller inputs, "
                  "or let its framework's pool take less."}},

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
     .remedies = {"Use smaller blocks in that kernel, or raise its "
                  "`vmem_limit_bytes`."}},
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

    // Servers.
    {.pattern = "Free memory on device {cuda:<#device>|} (<device_free GiB>/"
                "<card>) on startup is less than desired GPU memory "
                "utilization (<$fraction>, <request>) <pool=0>",
     .library = "vLLM",
     .meaning = "vLLM will not start: it is told to take <fraction> of the "
                "device, which is <request>, and only <device_free> is free.",
     .remedies = {kLookAtTheCard,
                  "If the device has to be shared, lower "
                  "`--gpu-memory-utilization` to <free_fraction> or less."}},
    {.pattern = "max seq len (<#length>), (<request> KV cache is needed, which "
                "is larger than the available KV cache memory (<limit>)"
                "{~estimated maximum model length is <#fits>|}",
     .library = "vLLM",
     .meaning = "vLLM's KV cache cannot hold one request of the full length: "
                "<length> tokens need <request>, and <limit> is left after "
                "the weights.",
     .remedies = {"{Set `--max-model-len <fits>` or less|Lower "
                  "`--max-model-len`}.",
                  "To keep the length, raise `--gpu-memory-utilization`, set "
                  "`--kv-cache-dtype fp8`, or use a larger "
                  "`--tensor-parallel-size`."}},
    {.pattern = "max seq len (<#length>) is larger than the maximum number of "
                "tokens that can be stored in KV cache (<#fits>)",
     .library = "vLLM",
     .meaning = "vLLM's KV cache cannot hold one request of the full length: "
                "it has room for <fits> tokens, not <length>.",
     .remedies = {"Set `--max-model-len <fits>` or less.",
                  "To keep the length, raise `--gpu-memory-utilization`, or "
                  "use a larger `--tensor-parallel-size`."}},
    {.pattern = "CUDA out of memory occurred when warming up <$part> with "
                "<#requests> dummy requests",
     .library = "vLLM",
     .role = Role::kSymptom,
     .meaning = "vLLM's KV cache left too little memory for its trial run of "
                "<requests> requests at once.",
     .remedies = {"Lower `--max-num-seqs` below <requests>, or lower "
                  "`--gpu-memory-utilization`."}},
    {.pattern = "No available memory for the cache blocks",
     .library = "vLLM",
     .meaning = "vLLM has no memory left for its KV cache: the weights and a "
                "trial run take all that it is allowed.",
     .remedies = {"Raise `--gpu-memory-utilization`, or lower "
                  "`--max-model-len` and `--max-num-batched-tokens`.",
                  "Use a quantized model, or a larger "
                  "`--tensor-parallel-size`.",
                  kLookAtTheCard}},
    {.pattern = "allocating <request> on device <#device>: cudaMalloc failed: "
                "out of memory <refused=1>"
                "{~failed to allocate {CUDA|ROCm <platform=amd>} <#device> "
                "buffer of size <#request>|}"
                "{~{error loading model <weights=1>|kv cache <cache=1>"
                "|compute <compute=1>}|}",
     .platform = Platform::kNvidia,
     .library = "llama.cpp",
     .meaning = "The GPU has no room for {the model's weights<weights ?>|the "
                "KV cache<cache ?>|the compute buffers<compute ?>|a buffer}: "
                "llama.cpp asked it for <request>.",
     .remedies = {"{<weights ?>Put fewer layers on the GPU (`-ngl`; in Ollama, "
                  "`num_gpu`), or use a "
                  "smaller quantization|<compute ?>Lower the micro-batch "
                  "(`-ub`) or the context (`-c`), or turn on flash attention "
                  "(`-fa`)|Use a shorter context (`-c`), a quantized cache "
                  "(`-ctk q8_0`), or fewer layers on the GPU (`-ngl`)}.",
                  kLookAtTheCard}},
    {.pattern = "ggml_vulkan: Device memory allocation of size <#request> "
                "failed <refused=1>",
     .library = "llama.cpp",
     .meaning = "Vulkan refused a buffer of <request>: the GPU is full, or "
                "its driver allows no single buffer that large.",
     .remedies = {"Put fewer layers on the GPU (`-ngl`), or use a shorter "
                  "context (`-c`) or a smaller quantization.",
                  "Close other programs that use the GPU."}},
    {.pattern = "ggml_backend_cpu_buffer_type_alloc_buffer: failed to allocate "
                "buffer of size <#request> <refused=1>",
     .platform = Platform::kHost,
     .library = "llama.cpp",
     .meaning = "The machine's RAM ran out, not the GPU's memory: the system "
                "refused llama.cpp <request>.",
     .remedies = {"Close other programs; on Windows, enlarge the page file.",
                  "Use a smaller quantization or a shorter context, or let "
                  "the model be memory-mapped."}},
    {.pattern = "Error Code 2: OutOfMemory (Requested size was <request>"
                "<refused=1>",
     .platform = Platform::kNvidia,
     .library = "TensorRT",
     .meaning = "The device refused TensorRT <request>. The message does not "
                "say who holds the rest.",
     .remedies = {kShrinkTheEngine, kLookAtTheCard}},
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
     .remedies = {kLookAtTheCard, kShrinkTheEngine}},

    // Array libraries.
    {.pattern = "Out of memory allocating <request> (allocated so far: <pool>,"
                "limit set to: <cap>)",
     .library = "CuPy",
     .meaning = "CuPy's pool is at the job's own cap: it holds <pool> of "
                "<cap>, and was asked for <request> more.",
     .remedies = {"Raise or remove the cap: `CUPY_GPU_MEMORY_LIMIT`, or the "
                  "pool's `set_limit`.",
                  "Delete arrays that are no longer needed, or work in "
                  "pieces."}},
    {.pattern = "Out of memory allocating <request> (allocated so far: <pool>)"
                "<refused=1>",
     .library = "CuPy",
     .meaning = "The device refused CuPy <request> beyond the <pool> that its "
                "pool holds. The message does not give the device's size.",
     .remedies = {"If the two come to about the device's size, work in pieces "
                  "or in float32, and delete arrays that are no longer "
                  "needed: each operation makes a temporary.",
                  "If they come to much less, look with <monitor> for another "
                  "process, or a second framework in this one."}},
    {.pattern = "Out of memory error on GPU <#device>. Cannot allocate "
                "<request> memory on GPU <#device>, ${<used> memory has been "
                "allocated and|} available memory is only <device_free>",
     .library = "Paddle",
     .meaning = "The device is too full for Paddle's request for <request>{: "
                "only <device_free> is free|}. The message does not say how "
                "much of it this job holds.",
     .remedies = {"Use a smaller batch or smaller inputs.", kLookAtTheCard}},
    {.pattern = "[Upstream <request>][FAILURE maximum pool size exceeded",
     .library = "RMM",
     .meaning = "RMM's pool could not grow by <request>: it is at its maximum "
                "size, or the device is full. The message does not say which.",
     .remedies = {"If the device has room, raise `maximum_pool_size`.",
                  kLetDataSpill}},
    {.pattern = "RMM failure at: ~Maximum pool size exceeded",
     .library = "RMM",
     .role = Role::kSymptom,
     .meaning = "RMM's pool could not grow: it is at its maximum size, or the "
                "device is full. The message has no figures.",
     .remedies = {"If the device has room, raise `maximum_pool_size`.",
                  kLetDataSpill}},
    {.pattern = "std::bad_alloc: {out_of_memory: CUDA error|CUDA error at:"
                "~cudaErrorMemoryAllocation}",
     .platform = Platform::kNvidia,
     .library = "RMM",
     .role = Role::kSymptom,
     .meaning = "The device refused RMM more memory. The message has no "
                "figures, so it cannot tell who holds it.",
     .remedies = {kLookAtTheCard, kLetDataSpill}},
    {.pattern = "Unable to allocate {<request> for an|} array with shape "
                "(<$shape>) and data type <refused=1>"
                "{{float64|int64|uint64|complex64|object|datetime64} <item=8>"
                "|{float32|int32|uint32} <item=4>|{float16|int16|uint16} "
                "<item=2>|{int8|uint8|bool} <item=1>|complex128 <item=16>|}",
     .platform = Platform::kHost,
     .library = "NumPy",
     .meaning = "The machine's RAM has no room for one NumPy array of shape "
                "(<shape>){, which takes <request>|}.",
     .remedies = {"Check that the shape is meant. If so, use a smaller data "
                  "type, a sparse array or `numpy.memmap`, or work in pieces.",
                  "If the array is small beside the machine's RAM, the rest "
                  "was full already, or this is a 32-bit Python."}},

    // Killed for the host's memory. No allocation failed.
    {.pattern = "{Task was killed due to the node running low on memory"
                "|killed due to memory pressure (OOM)}"
                "{~~~memory used=<task>|} {~was running was <used>/<card>|}",
     .platform = Platform::kHost,
     .library = "Ray",
     .role = Role::kSymptom,
     .meaning = "Ray killed a worker because the node's RAM was nearly full"
                "{ (<used> of <card>)|}. No allocation failed, and the GPU is "
                "not the cause.{ The worker itself held <task>.|}",
     .remedies = {"Run fewer tasks at once, by raising `num_cpus` for each, "
                  "or give each less data.",
                  "Use nodes with more RAM."}},
    {.pattern = "DataLoader worker (pid <#pid>) is killed by signal: Killed",
     .platform = Platform::kHost,
     .library = "PyTorch",
     .role = Role::kSymptom,
     .meaning = "A data-loading worker was killed, nearly always because the "
                "RAM of the machine or its container ran out. The GPU is not "
                "the cause.",
     .remedies = {"Lower the loader's `num_workers` or `prefetch_factor`: each "
                  "worker comes to hold a copy of the data set's Python "
                  "objects.",
                  kGiveMoreRam}},
    {.pattern = "DataLoader worker (pid <#pid>) is killed by signal: Bus error",
     .platform = Platform::kHost,
     .library = "PyTorch",
     .role = Role::kSymptom,
     .meaning = "A data-loading worker most likely ran out of shared memory "
                "(/dev/shm). The GPU is not the cause.",
     .remedies = {"In Docker, pass `--shm-size=8g` or `--ipc=host`.",
                  "Lower the loader's `num_workers`, or its batch size."}},
    {.pattern = "{Out of memory: Kill|Memory cgroup out of memory: Kill"
                "|oom-kill event|oom_kill event|OOMKilled}"
                "{~~anon-rss:<resident>|}",
     .platform = Platform::kHost,
     .library = "Linux",
     .role = Role::kSymptom,
     .meaning = "Linux killed a process because the RAM of the machine or its "
                "container ran out{, when the process held <resident>|}. No "
                "allocation failed, and the GPU is not the cause.",
     .remedies = {kHoldLessInRam,
                  "Give the job more RAM: `--mem` in Slurm, or the "
                  "container's memory limit."}},
});

#undef BFC_TORCH_FAILS
#undef BFC_TORCH_SUGGESTS

}  // namespace

std::span<const Wording> Wordings() { return kWordings; }

}  // namespace bfc::internal::logs
