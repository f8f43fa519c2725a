// The facts that a failure's stack and its reader's tags add: which tools ran,
// which part of the job asked, and for what.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "allocator/base/byte_size.h"
#include "allocator/state/figures.h"
#include "allocator/state/provenance.h"
#include "allocator/state/state.h"
#include "dump/answer/evidence.h"
#include "dump/answer/facts.h"
#include "dump/model/tags.h"
#include "re2/re2.h"
#include "re2/set.h"

namespace bfc {
namespace {

// Those of dump/formats/logs/ that no frame can show.
constexpr std::string_view kTags =
    "array async_figures_cut_off bfc_figures_cut_off blas commit cupy cupy_cap "
    "device_full directml dispatched driver figures_cut_off fits free_fraction "
    "ggml_compute ggml_weights killed library_start loader mapping "
    "may_hold_less_state metal metal_buffer misread_device no_figures ollama "
    "on_chip one_tensor_in_ram page_file pictured_full preemptive_cap ram "
    "ray_monitor ray_worker requests rmm rmm_pool runtime_heap "
    "sglang_cache_full sglang_no_cache shared_memory tensorrt trainable "
    "unified_memory unsure "
    "vllm_length vllm_no_cache vllm_startup vllm_warm_up vmem which_memory "
    "whole_array";

enum Scope : uint8_t {
  kAnywhere,
  // Of these only the innermost holds: a trainer may call the model from within
  // its optimizer, and offloading loads weights from within the model.
  kPhase,
  // In the last frame that is not kPlumbing, or beneath it.
  kInnermost,
};

struct Sign {
  std::string_view word;
  Scope scope;
  // Matches one frame, as "torch/optim/adam.py step" with no folder of
  // packages; or the failing statement or operator, after a space.
  const char* pattern;
};

constexpr const char* kPlumbing =
    R"(^ |(^|/)(torch|peft/tuners|bitsandbytes|einops)/|accelerate/hooks|)"
    R"( (wrapper|wrapped\w*|inner|decorate\w*)$)";

constexpr Sign kSigns[] = {
    // Tools.
    {"torch_frames", kAnywhere, R"((^|/)torch/)"},
    {"transformers", kAnywhere,
     R"((^|/)transformers(_modules/|/(mod|gen|lo)))"},
    {"trainer", kAnywhere,
     R"(transformers/trainer\w*\.py| _(fast_)?inner_training_loop$)"},
    {"trl", kAnywhere, R"((^|/)trl/\w+/|Unsloth\w+Trainer\.py)"},
    {"grpo", kAnywhere, R"((grpo|rloo)_trainer\.py|Unsloth(GRPO|RLOO))"},
    {"dpo", kAnywhere, R"(dpo_trainer\.py|UnslothDPO)"},
    {"peft", kAnywhere, R"((^|/)(peft|unsloth\w*)/)"},
    {"verl", kAnywhere, R"(verl/(workers|trainer|single_controller|utils)/)"},
    {"deepspeed", kAnywhere, R"(deepspeed/(runtime|ops|accelerator|__init))"},
    {"zero3", kAnywhere,
     R"(zero/(stage3|partition\w+|parameter_offload)| _zero3)"},
    {"fsdp", kAnywhere, R"(distributed/(_composable/)?fsdp/|fsdp_utils\.py)"},
    {"data_parallel", kAnywhere, R"(parallel/(data_parallel|parallel_apply))"},
    {"spread", kAnywhere, R"(accelerate/hooks\.py)"},
    {"megatron", kAnywhere, R"(megatron/(core|training|model))"},
    {"lightning", kAnywhere,
     R"((pytorch_lightning|lightning/pytorch)/(tra|loo))"},
    {"keras", kAnywhere, R"((^|/)(tf_)?keras/)"},
    {"vllm_frames", kAnywhere,
     R"(vllm/(v1|worker|engine|model_executor|executor|entrypoints|attention|)"
     R"(device_allocator|compilation|distributed|lora|_custom_ops)\b)"},
    {"vllm_class", kAnywhere, R"(vllm/entrypoints/llm\.py)"},
    {"sglang", kAnywhere, R"(sglang/(srt/|launch))"},
    {"tgi", kAnywhere, R"(text_generation_server/)"},
    {"diffusers", kAnywhere,
     R"(diffusers/pipelines/|pipeline\w*\.py __call__$)"},
    {"comfyui", kAnywhere, R"((^|/)comfy(_extras)?/)"},
    {"webui", kAnywhere, R"(modules/(processing|call_queue|sd_\w+)\.py)"},
    {"ultralytics", kAnywhere, R"(ultralytics/(engine|models|nn|yolo|utils)/)"},
    {"sentence_transformers", kAnywhere, R"(sentence_transformers/)"},
    {"whisper", kAnywhere, R"((^|/)(faster_)?whisperx?/\w+\.py)"},
    {"llama_cpp", kAnywhere, R"(llama_cpp/)"},
    {"mlx", kAnywhere, R"((^|/)mlx(_\w+)?/)"},

    // What the job was doing.
    {"training_frames", kAnywhere,
     R"( _?(train\w*|\w+_train(ing)?(_\w+)?|fit|compute_loss|backward|)"
     R"(update_(actor|policy|critic))$|(train|finetun|fine_tun)\w*\.py )"},
    {"evaluation_frames", kAnywhere,
     R"( _?(do_|run_)?(eval(uat(e|ion))?|val(id(at(e|ion))?)?|test|prediction))"
     R"((_(step|loop|epoch|model|one_epoch))?$|log_validation$)"},
    {"inference_frames", kAnywhere,
     R"( _?(run_|do_)?(predict|infer(ence)?|transcribe|embed_documents)\w*$|)"
     R"((infer\w*|demo|predict|app)\.py |gradio/|pipelines/base\.py|)"
     R"(SentenceTransformer\.py encode$)"},
    {"no_grad", kAnywhere, R"( (decorate|generator)_context$)"},
    {"generation_frames", kAnywhere,
     R"(generation(/|_)utils\.py |^ .*\.generate\(|llama/generation\.py gen)"},
    {"forward", kPhase, R"( (forward|_call_impl|call)$)"},
    {"backward", kPhase, R"( (_engine_run_)?backward$|backward\(|Backward\d)"},
    {"optimizer_step", kPhase,
     R"((^|/)optim/\w+\.py | _?optimizer_step$|optim\w*\.step\(|)"
     R"((optimiz\w+|adam\w*|stage\w+)\.py step$| apply_gradients$)"},
    {"loading", kPhase,
     R"( (from_pretrained|from_single_file|_?load_(pretrained_)?models?(_gpu)?|)"
     R"(load_weights|create_weights|load_state_dict|load_checkpoint\w*|)"
     R"(load_file|set_module_tensor_to_device|dispatch_model|)"
     R"(prepare_model_for_\w+_training)$|module\.py (_apply|to|cuda)$|)"
     R"(nn/modules/\w+\.py __init__$|serialization\.py _?load$|)"
     R"(^ .*(torch\.load|(?i:model|net|pipe\w*)\.(to|cuda))\()"},
    {"building", kPhase,
     R"( (_?(init|create|setup|make)_(initial_|train_?)?(state|params)\w*|)"
     R"(add_weight|_configure_(zero_)?optimizer|_ddp_init_helper)$|)"
     R"(flax/.* init(_with_output)?$|/initializers|deepspeed/__init__\.py)"},
    {"saving", kPhase,
     R"( (state_dict|_?save(_\w*(model|checkpoint|pretrained|state)\w*)?|)"
     R"(get_(model_|optimizer_)?state_dict|\w*optim_state_dict\w*|)"
     R"(_zero3_consolidated\w+)$)"},
    {"waking", kAnywhere, R"( (wake_up|resume_memory_occupation)$)"},
    {"profiling", kAnywhere, R"( (profile_run|determine_(available|num)\w+)$)"},
    {"capturing", kAnywhere,
     R"( capture_model$|cuda_graph_runner\.py capture)"},
    {"checkpoint", kAnywhere,
     R"(serialization\.py (_?load|\w*restore_location)$|^ .*torch\.load\()"},
    {"upcasting", kAnywhere, R"( prepare_model_for_(kbit|int8)_training$)"},
    {"recomputes", kAnywhere, R"(utils/checkpoint\.py|checkpointing\.py)"},
    {"vision", kAnywhere,
     R"((?i:modeling_\w*(_vl|vision|llava|internvl|siglip|vit|idefics|ocr)))"},

    // What the tensor is.
    {"predictions", kAnywhere, R"( nested_concat$|_pad_and_concatenate$)"},
    {"results_kept", kAnywhere, R"(engine/predictor\.py __call__$)"},
    {"vae", kAnywhere,
     R"((autoencoder|vae)\w*\.py _?(de|en)code\w*$|comfy/sd\.py (de|en)code$|)"
     R"( (de|en)code_first_stage$|^ .*vae\.(de|en)code\()"},
    {"object_collective", kAnywhere,
     R"(distributed_c10d\.py \w+_object(_list)?$|^ .*dist\.\w+_object)"},
    {"collective", kAnywhere,
     R"(distributed_c10d\.py (all_|reduce|gather|broadcast)|)"
     R"( (_gpu_gather|gather_for_metrics|distributed_concat)$)"},
    {"pinning", kInnermost, R"(pin_memory(\(|\.py|$|=True))"},
    {"starting", kInnermost,
     R"( (_lazy_init|set_device|mem_get_info|barrier|init_process_group)$|)"
     R"(_cuda_(init|setDevice)|cudaMemGetInfo)"},
    {"optimizer_temporary", kInnermost, R"( _multi_tensor_\w+$|_foreach_)"},
    {"optimizer_state", kInnermost,
     R"( (_init_group|init_state|initialize_optimizer_states)$|state\[.*zeros)"},
    {"logits_frames", kInnermost,
     R"(loss/loss_utils\.py|cross_entropy|log_?softmax|lm_head|logprobs|)"
     R"(_logps|[ _(\[]logits\b| _convert_to_fp32$)"},
    {"attention_frames", kInnermost,
     R"( (eager_attention_forward|get_attention_scores|_attn)$|)"
     R"(^ (attn?|attention|sim|scores?|dots|qk|energy)\w* *[-+*]?= .*)"
     R"((@|matmul|softmax|bmm|einsum|mask|sqrt|scale)|^ .*softmax\(att|)"
     R"(functional\.py softmax$)"},
    {"fused_attention", kInnermost,
     R"(scaled_dot_product_attention|sdpa_attention_forward$|)"
     R"(causal_(attention_)?mask|masking_utils\.py|attn_mask_utils\.py)"},
    {"growing_cache", kInnermost, R"(cache_utils\.py update$|cat\(.*past_key)"},
    {"pairwise", kInnermost, R"(cdist|pairwise|box_iou|cos_sim)"},
    {"moving", kInnermost, R"(^ .*\.(cuda\(|to\([\w.=]*(device|["']cuda)))"},
};

struct Rule {
  std::string_view word;
  std::string_view when;
};

// In order. Each replaces what was known of its word.
constexpr Rule kRules[] = {
    {"pytorch", "pytorch|torch_frames !bfc !tensorflow !jax !onnxruntime"},
    {"trainer", "trainer|trl"},
    {"diffusers", "diffusers !comfyui !webui !generation_frames"},
    {"llama_cpp", "llama_cpp !ollama"},
    {"evaluating",
     "evaluation_frames|predictions !backward !optimizer_step !saving "
     "!loading"},
    {"generating",
     "generating|generation_frames !backward !optimizer_step !loading"},
    {"training",
     "training_frames|trainer|backward|optimizer_step !evaluating !diffusers"},
    // A trainer may run a server in its own process, for its rollouts.
    {"has_rollouts", "vllm|vllm_frames|sglang|verl training|verl"},
    {"vllm", "vllm_frames|vllm vllm_frames|!training"},
    {"server", "vllm|sglang|tgi"},
    {"application", "comfyui|webui|ollama|llama_cpp"},
    {"inferring", "inference_frames|no_grad|diffusers|generating !training"},
    {"sharded", "deepspeed|fsdp|megatron|verl"},
    {"checkpoint", "checkpoint !host !server !application"},
    {"results_kept", "results_kept !over_a_third !loading"},
    {"logits", "logits_frames over_256_mib|!request !optimizer_step"},
    {"attention", "attention_frames !logits_frames !fused_attention"},
    {"pinning", "pinning no_figures"},
    {"before_batch", "loading|building|optimizer_step|saving"},
    {"under_way",
     "forward|backward|optimizer_step|generating|evaluating|server|application "
     "!starting !loading"},
    {"weights_alone",
     "loading must_shrink|verdict=exhausted !checkpoint !upcasting "
     "!application !has_rollouts !others_hold_much !spread"},
    {"state_alone",
     "building|optimizer_state must_shrink|verdict=exhausted|pictured_full"},
    // The message has advice of its own, in message_advice.cc.
    {"told",
     "told|no_figures|device_full|ram|killed|shared_memory|runtime_heap|"
     "library_start|whole_array|dispatched|on_chip|vmem|metal|metal_buffer|"
     "preemptive_cap|misread_device|bfc_figures_cut_off|vllm_startup|"
     "vllm_length|vllm_warm_up|vllm_no_cache|sglang_no_cache|sglang_cache_full|"
     "ollama|llama_cpp|tensorrt|cupy|cupy_cap|rmm|rmm_pool"},
};

// The topic is the value of `failed_in`, and the text a part of the headline.
// The first that holds wins.
constexpr Phrase kParts[] = {
    {"pinning", "pinning", ""},
    {"waking", "waking",
     "{<!no_figures ?>It failed while waking the engine "
     "from sleep, as the trainer still holds memory.|}"},
    {"collective", "object_collective",
     "It failed while the ranks exchanged Python objects."},
    {"saving", "saving",
     "It failed while saving{<sharded ?>, which gathers the sharded model on "
     "the device|}, so the batch size is not the cause."},
    {"loading", "checkpoint",
     "It failed in `torch.load`, which puts a checkpoint back on the GPU that "
     "saved it, beside any model that is there."},
    {"loading", "upcasting",
     "It failed while PEFT cast the unquantized weights up to float32."},
    {"loading", "weights_alone",
     "It failed while loading: the weights alone do not fit, so no batch size "
     "or allocator setting helps."},
    {"loading", "dispatched", ""},
    {"loading", "loading|ggml_weights",
     "{<loading ?>It failed while loading weights, before any batch.|}"},
    {"optimizer", "state_alone !building",
     "It failed while the optimizer made its state: weights, gradients and "
     "that state alone do not fit, so no batch size or allocator setting "
     "helps."},
    {"loading", "building",
     "It failed while building the parameters and optimizer state, before any "
     "batch{<state_alone ?>: they alone do not fit|}."},
    {"optimizer", "optimizer_temporary optimizer_step",
     "The request is a temporary copy of all the optimizer's state, which its "
     "`foreach` step makes."},
    {"optimizer", "optimizer_step",
     "It failed in the optimizer's step, whose memory does not depend on the "
     "batch."},
    {"evaluation", "predictions",
     "It failed while evaluating: the Trainer keeps every batch's predictions, "
     "and was joining those so far."},
    {"results", "results_kept",
     "It failed in Ultralytics' `predict`, which keeps the result of every "
     "image so far on the device."},
    {"profiling", "server profiling",
     "It failed in the trial run at the start, before the KV cache exists."},
    {"graph_capture", "server capturing",
     "It failed while capturing CUDA graphs."},
    {"logits", "logits",
     "The tensor is the logits or a copy of them: tokens x vocabulary (or "
     "classes) x up to 4 bytes."},
    {"attention", "attention",
     "The tensor is the attention matrix: batch x heads x length x length."},
    {"attention", "fused_attention",
     "{<over_256_mib ?>It failed in attention, on a mask or matrix that grows "
     "with the square of the length.|}"},
    {"vae", "vae",
     "It failed in the VAE, which works on the picture at its full size."},
    {"collective", "collective !forward|!sharded !backward|!sharded",
     "It failed in a collective between the ranks."},
    {"kv_cache", "growing_cache generating",
     "It failed while generating, as the cache of keys and values grew."},
    {"evaluation", "evaluating", "It failed while evaluating."},
    {"serving", "server forward|vllm_frames", ""},
    {"generation", "generating|diffusers", "It failed while generating."},
    {"backward", "backward", "It failed in the backward pass."},
    {"input", "whole_array", ""},
    {"input", "moving !forward",
     "It failed while copying a tensor to the device."},
    {"forward", "forward", ""},
};

const RE2::Set& Signs() {
  static const RE2::Set* const signs = [] {
    RE2::Options options(RE2::Latin1);
    options.set_max_mem(64 << 20);
    auto* set = new RE2::Set(options, RE2::UNANCHORED);
    for (const Sign& sign : kSigns) set->Add(sign.pattern, nullptr);
    set->Add(kPlumbing, nullptr);
    set->Compile();
    return set;
  }();
  return *signs;
}

// An environment may be named after a tool that did not run.
std::string TextOf(const Frame& frame) {
  constexpr std::string_view kPackages = "-packages/";
  const size_t at = frame.file.rfind(kPackages);
  return absl::StrCat(
      frame.file.substr(at == std::string::npos ? 0 : at + kPackages.size()),
      " ", frame.function);
}

// Returns the phase of the job, if a frame shows it.
std::string_view AddFrames(const State& state, Facts& facts) {
  constexpr int kIsPlumbing = std::size(kSigns);
  std::string_view phase;
  bool is_innermost = true;
  for (uint32_t stack = state.stacks ? state.failed_stack : 0; stack != 0;
       stack = state.stacks->calls[stack].caller) {
    std::vector<int> found;
    Signs().Match(TextOf(state.stacks->Innermost(stack)), &found);
    std::ranges::sort(found, std::ranges::greater());
    for (const int index : found) {
      if (index == kIsPlumbing) continue;
      const Sign& sign = kSigns[index];
      if (sign.scope == kPhase) {
        if (phase.empty()) phase = sign.word;
      } else if (sign.scope == kAnywhere || is_innermost) {
        facts.Set(sign.word, true);
      }
    }
    is_innermost &= !found.empty() && found.front() == kIsPlumbing;
  }
  return phase;
}

void AddTagFacts(const State& state, Facts& facts) {
  for (const std::string_view tag : absl::StrSplit(kTags, ' ')) {
    facts.Set(tag, false);
  }
  for (const Sign& sign : kSigns) facts.Set(sign.word, facts.Hold(sign.word));
  facts.Set("told", false);
  for (const std::string& remedy : state.circumstances.remedies) {
    const std::pair<std::string_view, std::string> tag =
        absl::StrSplit(AsTag(remedy).value_or("told"), '=');
    facts.Quote(tag.first, tag.second.empty() ? "true" : tag.second);
  }
}

// With Adam each trained weight has a gradient and two moments, of at least 16
// bits each.
void AddModelSize(const Figures& figures, Facts& facts) {
  constexpr uint64_t kLeastBytesEach = 8;
  uint64_t count = 0;
  if (facts.Hold("trainer !sharded !spread !may_hold_less_state") &&
      absl::SimpleAtoi(facts.Fill("<trainable>"), &count) &&
      figures.device_bytes &&
      count > figures.device_bytes->high / kLeastBytesEach &&
      count < kAnything.high / kLeastBytesEach) {
    facts.Quote("oversized_model", FormatSize(count * kLeastBytesEach));
    facts.Set("trains", true);
  }
}

}  // namespace

void AddSceneFacts(const State& state, const Figures& figures, Facts& facts) {
  AddTagFacts(state, facts);
  // Frames know better than the rest of a log.
  if (const std::string_view phase = AddFrames(state, facts); !phase.empty()) {
    for (const Sign& sign : kSigns) {
      if (sign.scope == kPhase) facts.Set(sign.word, sign.word == phase);
    }
  }
  for (const auto& [word, when] : kRules) facts.Set(word, facts.Hold(when));
  AddModelSize(figures, facts);

  const auto part = std::ranges::find_if(
      kParts, [&facts](const Phrase& row) { return facts.Hold(row.when); });
  const bool is_known =
      part != std::end(kParts) && figures.failed_request_bytes.has_value();
  facts.Quote("failed_in", is_known ? std::string(part->topic) : "");
  facts.Quote("part_words", is_known ? facts.Fill(part->text) : "");
}

std::string UndefinedInScene(const Facts& facts) {
  std::string names;
  for (const Rule& rule : kRules) names += facts.Undefined({"", rule.when}, {});
  for (const Phrase& row : kParts) names += facts.Undefined(row, {});
  for (const Sign& sign : kSigns) {
    if (!RE2(sign.pattern).ok()) absl::StrAppend(&names, " ", sign.word);
  }
  return names;
}

}  // namespace bfc
