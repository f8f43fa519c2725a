// What a traceback, a tool's own wording or a kill adds to the answer.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/answer/explain.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/logs/read_text.h"

namespace bfc::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view kFull =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. "
    "GPU 0 has a total capacity of 23.55 GiB of which 1.00 GiB is free. "
    "Including non-PyTorch memory, this process has 22.54 GiB memory in use. "
    "Of the allocated memory 22.00 GiB is allocated by PyTorch, and 90.00 MiB "
    "is reserved by PyTorch but unallocated.\n";
constexpr std::string_view kBare = "RuntimeError: CUDA error: out of memory\n";

// From "FILE FUNCTION; FILE FUNCTION;  STATEMENT".
std::string Traceback(std::string_view frames) {
  std::string text = "Traceback (most recent call last):\n";
  for (const std::string_view frame : absl::StrSplit(frames, "; ")) {
    const size_t space = frame.find(' ');
    if (space == 0) {
      absl::StrAppend(&text, "   ", frame, "\n");
    } else if (!frame.empty()) {
      absl::StrAppend(&text, "  File \"/envs/vllm/site-packages/",
                      frame.substr(0, space), "\", line 7, in",
                      frame.substr(space), "\n");
    }
  }
  return text;
}

StateExplanation Explain(const std::string& text) {
  const std::vector<State> states = ReadText(text).states;
  EXPECT_EQ(states.size(), 1U) << text;
  return states.empty() ? StateExplanation() : ExplainState(states[0]);
}

std::string Words(const StateExplanation& explanation) {
  return absl::StrCat(explanation.headline, "\n",
                      absl::StrJoin(explanation.advice, "\n"));
}

std::vector<std::string> FramesIn(std::string_view traceback) {
  const State state = ReadText(absl::StrCat(traceback, kFull)).states.at(0);
  std::vector<std::string> frames;
  for (uint32_t stack = state.failed_stack; stack != 0;
       stack = state.stacks->calls[stack].caller) {
    const Frame& frame = state.stacks->Innermost(stack);
    frames.insert(frames.begin(), absl::StrCat(frame.file, ":", frame.line, " ",
                                               frame.function));
  }
  return frames;
}

TEST(TracebackTest, EveryWayToPrintItGivesTheSameFrames) {
  const std::string plain =
      "Traceback (most recent call last):\n"
      "  File \"/a/run.py\", line 3, in main\n    net(x)\n"
      "  File \"/a/models/net.py\", line 12, in forward\n    y = f(x)\n"
      "        ^^^^\n";
  for (const std::string& traceback : std::vector<std::string>{
           plain,
           absl::StrReplaceAll(plain, {{"\n", "\r\n"}}),
           absl::StrReplaceAll(plain, {{"\n", " "}}),
           absl::StrReplaceAll(plain, {{"\n", "\n[rank1]: "}}),
           absl::StrReplaceAll(plain, {{" \"", " “"}, {"\",", "”,"}}),
           // IPython, new and old.
           ("File /a/run.py:3, in main()\n      2 x = 1\n----> 3 net(x)\n\n"
            "File /a/models/net.py:12, in Net.forward(self, x)\n"
            "     11 def forward(self, x) -> int:\n---> 12     y = f(x)\n"
            "     13     return y\n\n"),
           ("/a/run.py in main()\n----> 3 net(x)\n      4 done\n\n"
            "/a/models/net.py in forward(self, x)\n---> 12     y = f(x)\n\n"),
           // Rich.
           ("│ /a/run.py:3 in main     │\n│ ❱ 3 │ net(x)    │\n│          │\n"
            "│ /a/mod │\n│ els/net.py:12 in forward │\n│   11 │ z = 1    │\n"
            "│ ❱ 12 │   │   y = f(x)      │\n╰──────╯\n"),
       }) {
    EXPECT_THAT(FramesIn(traceback),
                ElementsAre("/a/run.py:3 main", "/a/models/net.py:12 forward",
                            ":0 y = f(x)"))
        << traceback;
  }
}

TEST(TracebackTest, AWarningOrADistantTracebackIsNotTheFailures) {
  EXPECT_THAT(FramesIn("/a/run.py:3: UserWarning: old\n"), IsEmpty());
  EXPECT_THAT(FramesIn(Traceback("a.py from_pretrained") +
                       std::string(3000, '#') + "\n"),
              IsEmpty());
}

TEST(TracebackTest, FramesMayFollowTheErrorUnlessTheyAreAnotherErrors) {
  const std::string frames = Traceback("torch/serialization.py load");
  EXPECT_EQ(Explain(absl::StrCat(kFull, frames)).failed_in, "loading");
  EXPECT_EQ(
      Explain(absl::StrCat(kFull, "During handling of the above exception\n",
                           frames))
          .failed_in,
      "");
}

struct Part {
  const char* frames;
  const char* failed_in;
  const char* first_advice;
  const char* never_says = "<";
  std::string_view error = kFull;
};

TEST(TracebackTest, ThePartThatFailedLeadsInTheToolsOwnWords) {
  // clang-format off
  const std::vector<Part> parts = {
    {"transformers/trainer.py train; m.py forward; transformers/loss/loss_utils.py ForCausalLMLoss", "logits", "use_liger_kernel"},
    {"m.py forward; torch/nn/functional.py cross_entropy", "logits", "chunks"},
    {"transformers/generation/utils.py generate; m.py forward;  logits = self.lm_head(h)", "logits", "logits_to_keep", "checkpoint"},
    {"transformers/models/a/modeling_a.py eager_attention_forward; torch/nn/functional.py softmax", "attention", "\"sdpa\""},
    {"m.py forward;  attn = q @ k.transpose(-2, -1)", "attention", "scaled_dot_product_attention"},
    {"modules/processing.py process_images; m.py forward;  sim = einsum(a, q, k)", "attention", "--xformers", "autocast"},
    {"torch/optim/adam.py step; torch/optim/adam.py _multi_tensor_adam", "optimizer", "foreach=False", "smaller batch"},
    {"transformers/trainer.py train; torch/optim/adam.py _multi_tensor_adam", "optimizer", "adamw_torch_fused"},
    {"torch/optim/adam.py step; torch/optim/adam.py _init_group", "optimizer", "LoRA", "smaller batch"},
    {"deepspeed/runtime/zero/stage3.py step", "optimizer", "offload_optimizer", "use ZeRO"},
    {"torch/optim/adam.py step; a.py training_step; m.py forward", "forward", "smaller batch"},
    {"transformers/trainer.py evaluation_loop; transformers/trainer_pt_utils.py nested_concat", "evaluation", "eval_accumulation_steps", "no_grad"},
    {"transformers/trainer.py prediction_step; m.py forward", "evaluation", "per_device_eval_batch_size"},
    {"train.py validate; m.py forward", "evaluation", "no_grad"},
    {"torch/nn/modules/module.py state_dict; torch/distributed/fsdp/_flat_param.py unshard", "saving", "offload_to_cpu", "smaller batch"},
    {"deepspeed/runtime/engine.py _zero3_consolidated_16bit_state_dict", "saving", "zero_to_fp32"},
    {"torch/serialization.py load; torch/_utils.py _to", "loading", "map_location", "smaller batch"},
    {"transformers/modeling_utils.py from_pretrained", "loading", "load_in_4bit", "smaller batch"},
    {"peft/utils/other.py prepare_model_for_kbit_training", "loading", "Leave out"},
    {"vllm/v1/worker/gpu_worker.py load_model", "loading", "--tensor-parallel-size", "KV cache"},
    {"vllm/v1/worker/gpu_model_runner.py profile_run; m.py forward", "profiling", "--max-model-len", "utilization"},
    {"vllm/v1/worker/gpu_worker.py execute_model; m.py forward", "serving", "--gpu-memory-utilization", "autocast"},
    {"sglang/srt/layers/a.py forward", "serving", "--mem-fraction-static", "bfc run"},
    {"text_generation_server/models/a.py forward", "serving", "--max-batch-prefill-tokens"},
    {"verl/workers/a.py rollout; vllm/device_allocator/cumem.py wake_up", "waking", "rollout.gpu_memory_utilization", "pin_memory", kBare},
    {"verl/workers/actor/dp_actor.py update_policy; torch/_tensor.py backward", "backward", "ppo_micro_batch_size_per_gpu"},
    {"trl/trainer/grpo_trainer.py compute_loss; m.py forward", "forward", "num_generations"},
    {"trl/trainer/sft_trainer.py compute_loss; m.py forward", "forward", "max_length"},
    {"megatron/core/a.py forward", "forward", "--micro-batch-size"},
    {"lightning/pytorch/trainer/trainer.py fit; m.py forward", "forward", "accumulate_grad_batches"},
    {"diffusers/pipelines/a/pipeline_a.py __call__; m.py forward", "generation", "enable_model_cpu_offload", "no_grad"},
    {"diffusers/pipelines/a/pipeline_a.py __call__; diffusers/models/autoencoders/autoencoder_kl.py decode", "vae", "enable_tiling"},
    {"comfy/samplers.py sample; m.py forward", "forward", "resolution", "--lowvram"},
    {"ultralytics/engine/predictor.py __call__; m.py forward", "results", "stream=True"},
    {"ultralytics/engine/trainer.py train; m.py forward", "forward", "imgsz"},
    {"sentence_transformers/SentenceTransformer.py encode; m.py forward", "forward", "max_seq_length"},
    {"whisper/transcribe.py transcribe; m.py forward", "forward", "smaller Whisper"},
    {"a.py main;  x = x.pin_memory()", "pinning", "pin_memory=False", "nvidia-smi", kBare},
    {"torch/cuda/__init__.py set_device", "", "nvidia-smi", "smaller batch", kBare},
  };
  // clang-format on
  for (const Part& part : parts) {
    SCOPED_TRACE(part.frames);
    const StateExplanation told =
        Explain(absl::StrCat(Traceback(part.frames), part.error));
    EXPECT_EQ(told.failed_in, part.failed_in);
    EXPECT_THAT(told.advice.at(0), HasSubstr(part.first_advice));
    EXPECT_THAT(Words(told), Not(HasSubstr(part.never_says)));
  }
}

TEST(TracebackTest, AnImpossibleSizeInACollectiveIsRanksOutOfStep) {
  const StateExplanation told = Explain(absl::StrCat(
      Traceback("torch/distributed/distributed_c10d.py all_gather_object"),
      absl::StrReplaceAll(kFull, {{"allocate 2.00", "allocate 900.00"}})));
  EXPECT_EQ(told.failed_in, "collective");
  EXPECT_THAT(Words(told),
              AllOf(HasSubstr("out of step"), Not(HasSubstr("shrink"))));
}

TEST(TracebackTest, AServerIsNeverToldToExpandItsSegments) {
  const std::string error = absl::StrReplaceAll(
      kFull, {{"22.00 GiB", "15.00 GiB"}, {"90.00 MiB", "7.09 GiB"}});
  EXPECT_THAT(Words(Explain(error)), HasSubstr("expandable_segments"));
  EXPECT_THAT(Words(Explain(Traceback("vllm/v1/a.py forward") + error)),
              Not(HasSubstr("expandable_segments")));
}

TEST(CanItFitTest, SaysWhenTheModelAlonePassesTheCard) {
  const auto headline = [](std::string_view log, std::string_view frames) {
    return Explain(absl::StrCat(log, Traceback(frames), kFull)).headline;
  };
  EXPECT_THAT(headline("", "torch/nn/modules/module.py _apply"),
              HasSubstr("weights alone do not fit"));
  EXPECT_THAT(headline("", "torch/optim/adam.py _init_group"),
              HasSubstr("alone do not fit"));
  constexpr std::string_view kStep = "transformers/trainer.py train";
  constexpr std::string_view kLarge =
      "Number of trainable parameters = 6,738,415,616\n";
  EXPECT_THAT(headline(kLarge, kStep),
              AllOf(HasSubstr("cannot fit"), HasSubstr("50.21 GiB")));
  EXPECT_THAT(headline(absl::StrCat("DeepSpeed info\n", kLarge), kStep),
              Not(HasSubstr("cannot fit")));
  EXPECT_THAT(headline("Number of trainable parameters = 4,194,304\n", kStep),
              Not(HasSubstr("cannot fit")));
}

TEST(FiguresTest, APoolIsNeverSaidToExceedItsCardOrAProcessToBeEmpty) {
  EXPECT_THAT(
      Explain(
          "CUDA out of memory. Tried to allocate 90.00 MiB (GPU 0; 8.00 GiB "
          "total capacity; 13.00 GiB already allocated; 0 bytes free; 14.00 "
          "GiB reserved in total by PyTorch)")
          .headline,
      HasSubstr("6.00 GiB more than the card's 8.00 GiB"));
  EXPECT_THAT(ReadText(absl::StrReplaceAll(kFull, {{"22.54 GiB", "0 bytes"}}))
                  .states.at(0)
                  .circumstances.remarks,
              IsEmpty());
}

struct Told {
  const char* text;
  const char* headline;
  const char* first_advice;
};

TEST(GuessTest, AnyWordingOrAKillGetsItsLikeliestCause) {
  // clang-format off
  const std::vector<Told> all = {
    {"step 9\nKilled\n", "most likely", "dmesg"},
    {"run.sh: line 4:  77 Killed     python a.py\n", "RAM", "dmesg"},
    {"api.py:874] failed (exitcode: -9) local_rank: 1\n", "signal 9", "dmesg"},
    {"failed (exitcode: -7) local_rank: 1\n", "bus error", "--shm-size"},
    {"ActorDiedError: The actor died unexpectedly before finishing\n", "Ray worker", "session_latest"},
    {"Your session crashed after using all available RAM.\n", "all the RAM", "Hold less"},
    {"The kernel appears to have died.\n", "a guess", "dmesg"},
    {"error loading model: unable to allocate Vulkan0 buffer\n", "weights", "-ngl"},
    {"CUDA out of memory. Tried to allocate 56.50 GiB. GPU\n", "one tensor", "attention"},
    {"OOM when allocating tensor with shape[45,28,28,512]\n", "Most likely the job's own", "smaller batch"},
    {"CUDA out of memory. Tried to allocate 2.00 GiB. GPU\nGot an OOM, unloading all loaded models.\n", "fill the device", "number of frames"},
    {"failed to alloc 4096 bytes unified memory; result: CUDA_ERROR_OUT_OF_MEMORY\nRuntimeError: Out of memory while trying to allocate 4096 bytes.\n", "unified memory", "TF_FORCE_UNIFIED_MEMORY"},
    {"OOM when allocating tensor with shape[4] and type float on CPU:0 by allocator cpu\n", "RAM ran out", "Hold less in RAM"},
    {"OOM when allocating tensor of shape [7,4096] and type float\n[[Node: fc6/weights/Adam/Initializer/zeros = Const]]\n", "before any batch", "smaller model"},
    {"CUDA out of memory. Tried to allocate 60.00 MiB (GPU 0; 4.00 GiB total capacity; 2.11 GiB already allocated; 34.82 MiB free; 2.12 GiB reserved in total by PyTorch)\n", "A desktop", "smaller batch"},
    {"error loading model: unable to allocate CUDA0 buffer\ngithub.com/ollama/ollama/llama/runner.loadModel()\n", "weights", "OLLAMA_CONTEXT_LENGTH"},
    {"MemoryError\n", "RAM ran out", "Hold less"},
    {"  what():  std::bad_alloc\n", "RAM ran out", "Hold less"},
    {"RuntimeError: CUDA failed with error out of memory\n", "GPU's memory", "nvidia-smi"},
    {"vk::Device::allocateMemory: ErrorOutOfDeviceMemory\n", "GPU's memory", "nvidia-smi"},
    {"fatal: not enough memory for the index\n", "does not say whether", "free -h"},
    {"FATAL ERROR: Allocation failed - JavaScript heap out of memory\n", "own heap", "max-old-space"},
    {"InternalError: Blas GEMM launch failed\n", "cuBLAS", "ALLOW_GROWTH"},
    {"RuntimeError: Unable to find a valid cuDNN algorithm to run\n", "Most often", "nvidia-smi"},
    {"OSError: [WinError 1455] The paging file is too small\n", "page file", "Enlarge"},
    {"RuntimeError: unable to mmap 4096 bytes from file <a>: Cannot allocate memory (12)\n", "map a file", "swap"},
    {"RuntimeError: unable to write to file </torch_1_2>\n", "/dev/shm", "--shm-size"},
    {"InternalError: Dst tensor is not initialized.\n", "copied to it whole", "tf.data"},
    {"ValueError: Some modules are dispatched on the CPU or the disk.\n", "weights do not fit", "smaller model"},
    {"out of resource: shared memory, Required: 131072, Hardware limit: 101376.\n", "on-chip", "num_stages"},
    {"Insufficient Memory (00000008:kIOGPUCommandBufferCallbackErrorOutOfMemory)\n", "unified", "shorter context"},
    {"Attempting to allocate 9000 bytes which is greater than the maximum allowed buffer size of 8192 bytes.\n", "one buffer", "slices"},
    {"Could not allocate tensor with 4096 bytes. There is not enough GPU video memory available!\n", "DirectML", "smaller batch"},
    {"Not enough memory. Please try to increase --mem-fraction-static.\n", "weights take", "Raise SGLang's"},
    {"Prefill out of memory. Try to lower your batch size.\n", "no free slots", "Raise SGLang's"},
    {"Not enough memory to handle 4096 prefill tokens.\n", "TGI", "--max-batch-prefill-tokens"},
    {"model requires more system memory (9.0 GiB) than is available (4.0 GiB)\n", "9.0", "num_ctx"},
    {"llama runner process has terminated: cudaMalloc failed: out of memory\n", "GPU's memory", "num_ctx"},
    {"Limit: 41746432\nInUse: 37224448\nMaxInUse: 37224448\nNumAllocs: 5\nOOM when allocating tensor with shape[3,3,512,512] and type float on GPU:0 by allocator GPU_0_bfc\n", "hardly any card", "nvidia-smi"},
  };
  // clang-format on
  for (const Told& each : all) {
    SCOPED_TRACE(each.text);
    const StateExplanation told = Explain(each.text);
    EXPECT_THAT(told.headline, HasSubstr(each.headline));
    ASSERT_THAT(told.advice, Not(IsEmpty()));
    EXPECT_THAT(told.advice[0], HasSubstr(each.first_advice));
  }
}

TEST(GuessTest, TextWithNoSignOfAFailureGetsNone) {
  for (const char* text : {
           "Use checkpointing to avoid running out of memory.\n",
           "WARNING: this may cause OOM\nValueError: bad shape\n",
           "    except MemoryError:\nKeyError: 'a'\n",
           "Loading BLOOM\nThe zombie was killed\n",
           "*** JOB 7 CANCELLED DUE TO TIME LIMIT ***\nKilled\n",
           "ValueError: bad shape\nfailed (exitcode: 1) local_rank: 0\n",
           ("memory allocation failed with OOM on device 0 while trying to "
            "allocate 4096 bytes (free: 1024, total: 8192).\nstep 2\n"),
       }) {
    EXPECT_THAT(ReadText(text).states, IsEmpty()) << text;
  }
}

TEST(GuessTest, AKillWhileLoadingIsOfTheWeights) {
  EXPECT_THAT(Words(Explain("Loading checkpoint shards:  38%|##\nKilled\n")),
              HasSubstr("each rank loads its own copy"));
  EXPECT_THAT(Words(Explain("Loading checkpoint shards:  38%|##\r"
                            "Loading checkpoint shards: 100%|###\nKilled\n")),
              Not(HasSubstr("each rank")));
}

TEST(OldDumpsTest, TheirStoredRemediesAreStillTheAdvice) {
  State state = ReadText(std::string(kBare)).states.at(0);
  state.circumstances.remedies = {"<shrink>", "Look with <monitor>."};
  EXPECT_THAT(
      ExplainState(state).advice,
      ElementsAre(HasSubstr("smaller batch"), "Look with `nvidia-smi`."));
}

TEST(NotebookTest, JsonsEscapesAreUndoneWhole) {
  EXPECT_THAT(FramesIn(R"({"text": "File \"a.py\", line 1, in f\n  )"
                       R"(g('\uD55C\uD83D\uDE00')\n"})"
                       "\n"),
              ElementsAre("a.py:1 f", ":0 g('한😀')"));
}

}  // namespace
}  // namespace bfc::testing
