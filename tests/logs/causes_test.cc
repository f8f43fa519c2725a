// What a person is told about each kind of failure.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/account.h"
#include "dump/answer/explain.h"
#include "dump/formats/memory_dump.h"
#include "dump/formats/parts/input.h"
#include "dump/formats/read.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/logs/read_text.h"

namespace bfc::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kGiB = 1 << 30;

std::vector<State> StatesIn(const std::string& path) {
  absl::StatusOr<Contents> contents = ReadFile(path);
  EXPECT_TRUE(contents.ok()) << contents.status();
  return contents.ok() ? std::move(contents->states) : std::vector<State>();
}

StateExplanation ExplainFile(std::string_view name) {
  return ExplainState(
      StatesIn(absl::StrCat("tests/data/messages/", name)).at(0));
}

StateExplanation ExplainText(std::string text) {
  const std::vector<State> states = ReadText(std::move(text)).states;
  EXPECT_THAT(states, SizeIs(1));
  return ExplainState(states.at(0));
}

std::string AllWords(const StateExplanation& explanation) {
  return absl::StrCat(explanation.headline, "\n",
                      absl::StrJoin(explanation.advice, "\n"), "\n",
                      explanation.ruled_out, "\n",
                      absl::StrJoin(explanation.account.remarks, "\n"));
}

std::string CauseOrVerdict(const StateExplanation& explanation) {
  return std::string(explanation.cause ? CauseName(*explanation.cause)
                                       : VerdictName(explanation.verdict));
}

struct Case {
  const char* file;
  const char* cause;  // Or else the verdict.
  const char* opening;
  const char* first_advice;
  std::vector<const char*> says;
  std::vector<const char*> never_says;
};

// clang-format off
const auto* const kCases = new std::vector<Case>{
  {"absurd-request-jax.log", "request_exceeds_limit", "One request for 2.00 TiB", "Check the shape", {"17.74 GiB"}, {"FRACTION"}},
  {"absurd-request-ort.log", "request_exceeds_limit", "The size is absurd", "Print the shapes", {}, {"nvidia-smi", "batch"}},
  {"allocated-exceeds-process.log", "held_outside", "Another process holds", "process 22871", {"33.48 GiB", "figures disagree"}, {}},
  {"capped-by-fraction.log", "capped", "The job's own cap", "set_per_process_memory_fraction", {"4.00 GiB", "35.00 GiB free"}, {"ragment", "expandable"}},
  {"cpu-allocator.log", "unknown", "The machine's RAM ran out, not the GPU's", "shape", {"68.66 GiB"}, {"nvidia-smi", "CUDA"}},
  {"cupy-small.log", "unknown", "CuPy's pool is at the job's own cap", "CUPY_GPU_MEMORY_LIMIT", {}, {"JAX", "XLA"}},
  {"cupy.log", "unknown", "The device refused CuPy 2.00 GiB", "work in pieces", {"9.00 GiB"}, {"JAX", "XLA"}},
  {"cut-after-processes.log", "held_outside", "Another process holds", "process 4417", {"80% of the device"}, {}},
  {"device-had-room-hip.log", "device_had_room", "The device was not full", "rocm-smi", {"131.2 GiB free", "do not tell"}, {"nvidia-smi", "ragment"}},
  {"device-had-room-wsl.log", "device_had_room", "The device was not full", "page file", {"6.50 GiB free"}, {"ragment"}},
  {"full-card-context.log", "exhausted", "The job has to shrink", "smaller batch", {"will not help"}, {"another process", "expandable"}},
  {"full-card-small-idle.log", "fragmentation", "The device is full", "enable_tiling", {"5.00 GiB of the 5.25 GiB", "max_split_size_mb"}, {"expandable"}},
  {"held-outside-old-wording.log", "held_outside", "Something else holds", "nvidia-smi", {"63% of the device"}, {"ragment"}},
  {"held-outside-processes.log", "held_outside", "Other processes hold", "process 5121", {"5121 and 5790", "74%"}, {"ragment"}},
  {"host-pool-pinned.log", "unknown", "Pinned host memory ran out, not the GPU's", "Free some RAM", {}, {"smaller batch", "nvidia-smi"}},
  {"jax-peak-buffers.log", "unknown", "One compiled function needs 21.00 GiB", "attend.py:44", {"16.00 GiB, at attend.py:44"}, {"too few"}},
  {"llama-cpp.log", "unknown", "The GPU has no room for the model's weights", "-ngl", {"18.00 GiB"}, {"batch"}},
  {"malloc-async.log", "exhausted", "The job has to shrink", "smaller batch", {}, {"expandable", "--watch"}},
  {"memory-summary.log", "none", "This is PyTorch's summary", "whole log", {"Failures so far: 1", "idle"}, {"No failed"}},
  {"more-than-1eb.log", "request_exceeds_limit", "The size is absurd", "Print the shapes", {}, {"batch"}},
  {"mps-full.log", "exhausted", "The job has to shrink", "smaller batch", {"WATERMARK"}, {"nvidia-smi", "CUDA", "cuda"}},
  {"mps-other-allocations.log", "held_outside", "This process holds", "torch.mps.empty_cache", {"81%"}, {"nvidia-smi", "nother process"}},
  {"no-figures-allocation-on-device.log", "unknown", "The GPU's memory ran out", "resolution", {"no figures", "--disable-cuda-malloc"}, {}},
  {"no-figures-cuda-error.log", "unknown", "The GPU's memory ran out", "nvidia-smi", {"no figures"}, {}},
  {"no-opening-words.log", "exhausted", "The job has to shrink", "smaller batch", {}, {}},
  {"nothing-failed-cublas.log", "unknown", "cuBLAS could not start", "TF_FORCE_GPU_ALLOW_GROWTH", {}, {"Nothing failed"}},
  {"numpy.log", "unknown", "The machine's RAM has no room", "shape", {"(120000, 120000)", "107.3 GiB"}, {"nvidia-smi"}},
  {"own-non-pytorch-memory.log", "fragmentation", "The job has to shrink", "--gpu-memory-utilization", {"This process itself holds 8.18 GiB"}, {"ther process", "Fragmentation", "pad them"}},
  {"paddle.log", "unknown", "The device is too full", "smaller batch", {"640.0 MiB is free"}, {}},
  {"private-pools-idle.log", "graph_pools", "CUDA graphs keep the memory: 13.25 GiB", "share a pool", {}, {"has to shrink", "expandable"}},
  {"ray-killed.log", "unknown", "Ray killed a worker", "fewer tasks", {"No allocation failed"}, {"nvidia-smi"}},
  {"repeated-once.log", "exhausted", "The job has to shrink", "--gpu-memory-utilization", {}, {}},
  {"rmm.log", "unknown", "RMM's pool could not grow by 3.00 GiB", "maximum_pool_size", {}, {}},
  {"tf-summary-only.log", "none", "This is part of the dump", "whole log", {}, {"No failed"}},
  {"tpu-hbm.log", "request_exceeds_limit", "The compiled program needs 22.50 GiB", "mesh.py:63", {}, {"nvidia-smi", "FRACTION"}},
  {"tpu-runtime.log", "fragmentation", "Fragmentation", "Delete the arrays", {"188.2 MiB"}, {"XLA_"}},
  {"vendor-xpu.log", "growth_refused", "One buffer is too large", "under 4 GiB", {"not full"}, {"nvidia-smi", "torch.cuda"}},
  {"vllm-kv-cache.log", "request_exceeds_limit", "vLLM's KV cache", "--max-model-len 36864", {}, {"shape"}},
  {"vllm-startup.log", "held_outside", "Something else holds", "nvidia-smi", {"46%", "to 0.53 or less"}, {"batch"}},
  {"xpu-ipex-wording.log", "exhausted", "The job has to shrink", "smaller batch", {}, {"nvidia-smi", "torch.cuda"}},
  {"expand.pickle.gz", "fragmentation", "Fragmentation", "expandable already", {}, {"expandable_segments:True"}},
  {"fraction.pickle.gz", "device_had_room", "The device was not full", "set_per_process_memory_fraction", {"cap"}, {}},
  {"graph.pickle.gz", "graph_pools", "CUDA graphs keep", "share a pool", {}, {"expandable"}},
  {"graph_small.pickle.gz", "graph_pools", "CUDA graphs keep", "share a pool", {}, {"expandable"}},
  {"huge.pickle.gz", "request_exceeds_limit", "One request for 100.0 GiB", "shape", {"another process"}, {"is full"}},
  {"streams.pickle.gz", "other_stream", "Another stream keeps", "one stream", {"expandable_segments"}, {}},
};
// clang-format on

TEST(CausesTest, TheFirstLineIsTheCauseAndTheFirstAdviceItsCure) {
  for (const Case& each : *kCases) {
    SCOPED_TRACE(each.file);
    const std::vector<State> states =
        StatesIn(absl::StrCat("tests/data/messages/", each.file));
    if (absl::EndsWith(each.file, ".log")) {
      EXPECT_THAT(states, SizeIs(1));
    }
    const StateExplanation explanation = ExplainState(states.at(0));
    EXPECT_EQ(CauseOrVerdict(explanation), each.cause);
    EXPECT_THAT(explanation.headline, StartsWith(each.opening));
    EXPECT_THAT(explanation.advice.at(0), HasSubstr(each.first_advice));
    const std::string words = AllWords(explanation);
    for (const char* text : each.says) EXPECT_THAT(words, HasSubstr(text));
    for (const char* text : each.never_says) {
      EXPECT_THAT(words, Not(HasSubstr(text)));
    }
    EXPECT_EQ(words.find_first_of("<>{}|"), std::string::npos) << words;
  }
}

std::vector<State> EveryState() {
  std::vector<State> all;
  for (const char* folder : {"tests/data/messages", "tests/data/logs"}) {
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      if (file.path().filename() == "BUILD") continue;
      for (State& state : StatesIn(file.path())) {
        state.origin = file.path();
        all.push_back(std::move(state));
      }
    }
  }
  return all;
}

TEST(AccountTest, SharesAddUpToTheWhole) {
  int with_shares = 0;
  for (const State& state : EveryState()) {
    SCOPED_TRACE(state.origin);
    const Account account = ExplainState(state).account;
    const auto shared = static_cast<size_t>(std::ranges::count_if(
        account.rows, [](const Account::Row& row) { return !!row.permille; }));
    if (shared == 0) continue;
    ++with_shares;
    EXPECT_EQ(shared, account.rows.size());
    int sum = 0;
    for (const Account::Row& row : account.rows) {
      sum += *row.permille;
      EXPECT_NEAR(*row.permille,
                  1000.0 * row.bytes.middle() / account.whole->middle(), 5);
    }
    EXPECT_EQ(sum, 1000);
  }
  EXPECT_GE(with_shares, 35);
}

TEST(AccountTest, ADumpKeepsTheWholeAnswer) {
  for (const State& state : EveryState()) {
    if (state.stacks) continue;
    SCOPED_TRACE(state.origin);
    Input input =
        Input::FromMemory(*EncodeMemoryDump(state, Encoding::kBinary));
    const absl::StatusOr<Contents> again = Read(input);
    ASSERT_TRUE(again.ok()) << again.status();
    EXPECT_EQ(AllWords(ExplainState(again->states.at(0))),
              AllWords(ExplainState(state)));
  }
}

std::vector<std::string> Rows(const StateExplanation& explanation) {
  std::vector<std::string> rows;
  rows.reserve(explanation.account.rows.size());
  for (const Account::Row& row : explanation.account.rows) {
    rows.push_back(absl::StrCat(row.label, " ", row.permille.value_or(-1)));
  }
  return rows;
}

TEST(AccountTest, CoversEachProcessAndTheGraphPools) {
  EXPECT_THAT(Rows(ExplainFile("held-outside-processes.log")),
              ElementsAre("tensors 237", "idle in the pool 14",
                          "this process, outside the pool 12",
                          "process 5121 437", "process 5790 299", "free 1"));
  const StateExplanation graphs = ExplainFile("private-pools-idle.log");
  EXPECT_THAT(Rows(graphs), Contains("idle in graph pools 564"));
  EXPECT_NEAR(*graphs.about.in_use, 9.25 * kGiB, kMiB);
  EXPECT_EQ(graphs.must_shrink, false);
}

std::string Torch(std::string_view request, std::string_view free,
                  std::string_view processes, std::string_view allocated,
                  std::string_view idle, std::string_view tail = "") {
  return absl::StrCat("CUDA out of memory. Tried to allocate ", request,
                      ". GPU 0 has a total capacity of 8.00 GiB of which ",
                      free, " is free. ", processes, "Of the allocated memory ",
                      allocated, " is allocated by PyTorch, and ", idle,
                      " is reserved by PyTorch but unallocated. ", tail, "\n");
}

TEST(AccountTest, InAContainerTheJobIsOneOfTheListedProcesses) {
  const StateExplanation alone = ExplainText(
      Torch("1.00 GiB", "100.00 MiB", "Process 77 has 7.90 GiB memory in use. ",
            "7.40 GiB", "50.00 MiB"));
  EXPECT_EQ(CauseOrVerdict(alone), "exhausted");
  EXPECT_THAT(AllWords(alone), Not(HasSubstr("77")));

  const StateExplanation shared = ExplainText(
      Torch("1.00 GiB", "100.00 MiB",
            "Process 5 has 5.40 GiB memory in use. Process 77 has 2.50 GiB "
            "memory in use. ",
            "2.00 GiB", "50.00 MiB"));
  EXPECT_THAT(shared.headline, HasSubstr("process 5 holds 5.40 GiB"));
}

TEST(AccountTest, FiguresThatDisagreeAreSaidToAndHaveNoShares) {
  const StateExplanation spilled =
      ExplainText(Torch("1.00 GiB", "0 bytes", "", "21.00 GiB", "50.00 MiB"));
  EXPECT_THAT(AllWords(spilled), HasSubstr("figures disagree"));
  EXPECT_EQ(spilled.account.rows.at(0).permille, std::nullopt);

  const StateExplanation too_free =
      ExplainText(Torch("1.00 GiB", "16.00 GiB", "", "7.60 GiB", "50.00 MiB"));
  EXPECT_THAT(AllWords(too_free), HasSubstr("figures disagree"));
  EXPECT_EQ(CauseOrVerdict(too_free), "unknown");
}

TEST(CausesTest, TheLastMegabytesOfADeviceAreNoRoom) {
  const StateExplanation full =
      ExplainText(Torch("20.00 MiB", "22.56 MiB", "", "7.50 GiB", "9.00 MiB"));
  EXPECT_EQ(full.cause, Cause::kDeviceHadRoom);
  EXPECT_THAT(full.headline, HasSubstr("as good as full"));
  EXPECT_THAT(full.advice.at(0), HasSubstr("smaller batch"));
  EXPECT_THAT(AllWords(full), HasSubstr("tensor itself may be much smaller"));
}

TEST(CausesTest, ALogAndASnapshotOfOneFailureAgree) {
  const StateExplanation log = ExplainText(
      "CUDA out of memory. Tried to allocate 1.50 GiB. GPU 0 has a total "
      "capacity of 8.00 GiB of which 1000.00 MiB is free. Of the allocated "
      "memory 7.02 GiB is allocated by PyTorch, with 4.02 GiB allocated in "
      "private pools (e.g., CUDA Graphs), and 3.00 MiB is reserved by PyTorch");
  const StateExplanation snapshot = ExplainFile("graph.pickle.gz");
  EXPECT_EQ(log.cause, snapshot.cause);
  EXPECT_EQ(log.verdict, snapshot.verdict);
  EXPECT_EQ(log.must_shrink, snapshot.must_shrink);
}

TEST(CausesTest, PyTorchNeedsItsOwnHoleOrAWholeSegment) {
  const auto mib = [](uint64_t n) { return ByteRange::Exactly(n * kMiB); };
  Figures figures = {.bytes_in_use = mib(1000),
                     .free_bytes = mib(2),
                     .limit_bytes = mib(1017),
                     .failed_request_bytes = mib(3),
                     .device_free_bytes = mib(15),
                     .segment_bytes = mib(20)};
  EXPECT_EQ(Judge(figures), Verdict::kExhausted);
  EXPECT_EQ(CauseOf(figures), std::nullopt);
  figures.free_bytes = figures.largest_free_bytes = mib(8);
  figures.usable_hole_bytes = mib(0);
  EXPECT_EQ(Judge(figures), Verdict::kFragmentation);
  figures.other_stream_hole_bytes = mib(8);
  EXPECT_EQ(CauseOf(figures), Cause::kOtherStream);
  figures.leaked_bytes = mib(300);
  EXPECT_EQ(CauseOf(figures), Cause::kLeak);
  figures.failed_request_bytes = figures.segment_bytes = mib(2000);
  EXPECT_EQ(CauseOf(figures), std::nullopt);
}

std::string PlacementAdvice(std::string_view before, std::string_view setting) {
  return AllWords(ExplainText(absl::StrCat(
      before,
      Torch("1.00 GiB", "100.00 MiB", "", "4.00 GiB", "3.50 GiB",
            absl::StrCat("If reserved but unallocated memory is large try "
                         "setting ",
                         setting, "=expandable_segments:True")))));
}

TEST(AdviceTest, NamesOnlyASettingThatThisBuildHasAndLacks) {
  EXPECT_THAT(PlacementAdvice("", "PYTORCH_ALLOC_CONF"),
              HasSubstr("`PYTORCH_ALLOC_CONF=expandable_segments:True`"));
  EXPECT_THAT(PlacementAdvice("", "PYTORCH_HIP_ALLOC_CONF"),
              HasSubstr("`PYTORCH_HIP_ALLOC_CONF=expandable_segments:True`"));
  EXPECT_THAT(
      PlacementAdvice("expandable_segments: memory mapping failed with OOM\n",
                      "PYTORCH_ALLOC_CONF"),
      Not(HasSubstr("ALLOC_CONF")));
  EXPECT_THAT(PlacementAdvice("File \"C:\\a.py\", line 3, in f\n",
                              "PYTORCH_CUDA_ALLOC_CONF"),
              AllOf(HasSubstr("max_split_size_mb"), Not(HasSubstr("expand"))));
}

TEST(AdviceTest, AJobThatNeedsLittleOfAFullDeviceLooksForOthersFirst) {
  const auto first_advice = [](std::string_view allocated) {
    return ExplainText(absl::StrCat("Allocation on device 0 would exceed "
                                    "allowed memory.\nCurrently allocated : ",
                                    allocated,
                                    "\nRequested : 300.00 MiB\nDevice limit : "
                                    "24.00 GiB\nFree (according to CUDA): 3.00 "
                                    "MiB\n"))
        .advice.at(0);
  };
  EXPECT_THAT(first_advice("7.00 GiB"), HasSubstr("another process"));
  EXPECT_THAT(first_advice("18.00 GiB"), HasSubstr("smaller batch"));
}

TEST(CausesTest, ATacticThatTensorRtSkippedIsNoFailure) {
  EXPECT_THAT(
      ReadText("[TRT] Error Code 2: OutOfMemory (no further information)\n"
               "[TRT] Error Code 2: OutOfMemory (no further information)\n"
               "[TRT] Skipping tactic 3 due to insufficient memory\n")
          .states,
      SizeIs(0));
}

TEST(CausesTest, ReadsBfcsOwnError) {
  const StateExplanation gpu = ExplainText(
      "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.00 GiB. "
      "bfc: out of memory: The memory is full. [bfc on GPU 0, in bytes: "
      "request=1073741824 in_use=3758096384 pool=3758096384 largest_free=0 "
      "limit=4294967296 page=2097152 private_idle=0 device_free=4831838208 "
      "device_total=8589934592]\n");
  EXPECT_EQ(gpu.cause, Cause::kCapped);
  EXPECT_THAT(AllWords(gpu), Not(HasSubstr("ALLOC_CONF")));

  const StateExplanation cpu = ExplainText(
      "bfc: out of memory: The memory is full. [bfc on the CPU, in bytes: "
      "request=6291456 in_use=4194304 pool=4194304 largest_free=0 "
      "limit=8388608 page=4096]\nResourceExhaustedError: OOM when allocating "
      "tensor with shape[1536,1024] and type float on CPU:0 by allocator "
      "bfc\n");
  EXPECT_EQ(cpu.verdict, Verdict::kExhausted);
  EXPECT_THAT(AllWords(cpu), AllOf(HasSubstr("--dump"), Not(HasSubstr("TF_"))));
}

// One line in each wording that the files above lack.
TEST(CausesTest, EveryOtherWordingIsUnderstood) {
  const std::vector<std::pair<const char*, const char*>> wordings = {
      {"CUDA out of memory. Allocation was preemptively rejected", "own cap"},
      {"RuntimeError: CUDA out of memory.", "not in this text"},
      {"RuntimeError: Invalid buffer size: 20.25 GB", "20.25 GiB"},
      {"DefaultCPUAllocator: not enough memory: you tried to allocate 4096 "
       "bytes.",
       "page file"},
      {"RuntimeError: CUDA driver error: out of memory", "expandable"},
      {"RuntimeError: HIP error: out of memory", "rocm-smi"},
      {"CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`",
       "BLAS library"},
      {"Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR", "cuDNN"},
      {"CudaAPIError: [2] cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY",
       "no figures"},
      {"Current platform can NOT allocate memory block with size larger than "
       "4GB! Tried to allocate 4.50 GiB (GPU  0; 15.11 GiB total capacity; "
       "2.00 GiB already allocated; 2.20 GiB reserved in total by PyTorch)",
       "under 4 GiB"},
      {"Ran out of memory in memory space vmem.", "on-chip"},
      {"Could not allocate 4096 bytes in memory 0x0x0_HBM0; 1024 bytes "
       "allocatable, 9000 bytes available",
       "Fragmentation"},
      {"XlaRuntimeError: Out of memory allocating 4096 bytes.", "RAM ran out"},
      {"JaxRuntimeError: Out of host memory while trying to allocate 1.00GiB",
       "XLA_PJRT_GPU_HOST_MEMORY_LIMIT_GB"},
      {"cuMemAllocAsync failed to allocate 4096 bytes: CUDA error: out of "
       "memory (CUDA_ERROR_OUT_OF_MEMORY)\n Reported by CUDA: Free "
       "memory/Total memory: 1024/8589934592\n",
       "only 1.00 KiB free"},
      {"Can't reduce memory use below 9.00GiB (9663676416 bytes) by "
       "rematerialization; only reduced to 20.00GiB (21474836480 bytes)\n"
       "XlaRuntimeError: Out of memory while trying to allocate 18.00GiB.",
       "function needs 20.00 GiB"},
      {"The model's max seq len (32768) is larger than the maximum number of "
       "tokens that can be stored in KV cache (9520).",
       "--max-model-len 9520"},
      {"ValueError: No available memory for the cache blocks.", "KV cache"},
      {"RMM failure at:a.hpp:2: Maximum pool size exceeded", "RMM's pool"},
      {"CUDA out of memory occurred when warming up sampler with 256 dummy "
       "requests.",
       "`--max-num-seqs` below 256"},
      {"ggml_backend_cpu_buffer_type_alloc_buffer: failed to allocate buffer "
       "of size 4096\n",
       "RAM ran out"},
      {"MemoryError: std::bad_alloc: out_of_memory: CUDA error at: a.hpp",
       "refused RMM"},
      {"DataLoader worker (pid 5) is killed by signal: Killed.", "num_workers"},
      {"DataLoader worker (pid 5) is killed by signal: Bus error.",
       "--shm-size"},
      {"RuntimeError: Out of memory while trying to allocate 4096 bytes.\n"
       "BufferAssignment stats:\n total allocation: 12.00MiB\nPeak buffers:\n"
       "Buffer 1:\nSize: 6.00MiB\nEntry Parameter Subshape: f32[2]\n",
       "taken before this function ran"},
      {"alloc.h:9 NCCL WARN Cuda failure 'out of memory'", "GPU's memory"},
      {"RuntimeError: Triton Error [CUDA]: out of memory", "GPU's memory"},
      {"Attempting to reserve 2.00G at the bottom of memory. That was not "
       "possible. There are 3.00G free, 0B reserved, and 1.00G reservable.",
       "Fragmentation"},
      {"ggml_vulkan: Device memory allocation of size 4096 failed.", "-ngl"},
      {"[TRT] [E] Error Code 2: OutOfMemory (Requested size was 4096 bytes.)",
       "refused TensorRT 4.00 KiB"},
      {"[TRT] [E] Error Code 1: Cuda Runtime (out of memory)", "workspace"},
      {"[TRT] [E] Error Code 2: OutOfMemory (no further information)",
       "refused TensorRT"},
      {"slurmstepd: error: Detected 1 oom_kill event in StepId=7", "--mem"},
  };
  for (const auto& [text, says] : wordings) {
    SCOPED_TRACE(text);
    const std::string words = AllWords(ExplainText(text));
    EXPECT_THAT(words, HasSubstr(says));
    EXPECT_EQ(words.find_first_of("<>{}|"), std::string::npos) << words;
  }
}

}  // namespace
}  // namespace bfc::testing
