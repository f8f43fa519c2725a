// What helps each part of a job, in the settings of the tool that ran it.
// scene.cc has the words. As in remedies.cc, the narrowest row comes first.
#include <span>

#include "dump/answer/advice.h"
#include "dump/answer/facts.h"

namespace bfc {
namespace {

constexpr Phrase kRemedies[] = {
    // The cure for the very tensor or call that failed. It leads the advice.
    {"cure_part", "pinning",
     "Turn pinning off: {<deepspeed ?>`\"pin_memory\": false` under "
     "`offload_optimizer` and `offload_param`|<trainer ?>"
     "`dataloader_pin_memory=False`|<comfyui ?>`--disable-pinned-memory`|"
     "`pin_memory=False`, in the `DataLoader` or wherever it is asked for}."},
    {"cure_part", "waking",
     "Lower <server_share>, so that the engine fits beside what the trainer "
     "keeps."},
    {"cure_part", "saving zero3|deepspeed",
     "Set `stage3_gather_16bit_weights_on_model_save` to false, which saves a "
     "sharded state dict, and join it on the CPU later with "
     "`zero_to_fp32.py`."},
    {"cure_part", "saving fsdp",
     "Gather the weights to the CPU: `FullStateDictConfig(offload_to_cpu=True, "
     "rank0_only=True)`, or `StateDictOptions(cpu_offload=True)` in FSDP2."},
    {"cure_part", "saving",
     "Free the optimizer and the gradients before the last save, or move the "
     "model to the CPU for it."},
    {"cure_part", "checkpoint",
     "Load it with `torch.load(..., map_location=\"cpu\")`, and delete it "
     "after `load_state_dict`."},
    {"cure_part", "upcasting",
     "Leave out `prepare_model_for_kbit_training`, and call "
     "`model.gradient_checkpointing_enable()` and "
     "`model.enable_input_require_grads()` in its place."},
    {"cure_part", "optimizer_temporary optimizer_step",
     "{<trainer !deepspeed ?>Set `optim=\"adamw_torch_fused\"`, which is "
     "Adam with `fused=True`|Pass `fused=True` or `foreach=False` to the "
     "optimizer}: it then makes no temporary copy."},
    {"cure_part", "predictions",
     "Reduce the logits with `preprocess_logits_for_metrics` (an argmax, "
     "say){<!host ?>, move them off with `eval_accumulation_steps=1`|}, or, if "
     "no metric needs them, set `prediction_loss_only=True`."},
    {"cure_part", "results_kept",
     "For a folder or a video, pass `stream=True`, and keep only what you need "
     "of each result, on the CPU."},
    {"cure_part", "server|before_batch", ""},
    {"cure_part", "logits verl|megatron", ""},
    {"cure_part", "logits trainer !evaluating !generating",
     "Set `use_liger_kernel=True` (it needs `liger-kernel`): its fused loss "
     "never holds all the logits."},
    {"cure_part", "logits generating",
     "Compute logits for the last token only (`logits_to_keep=1`, which a "
     "recent Transformers does by itself), or use shorter prompts."},
    {"cure_part", "logits !trainer",
     "Compute the loss in chunks of tokens, or with a fused kernel (Liger, cut "
     "cross-entropy); or put fewer tokens in each micro-batch."},
    {"cure_part", "attention webui",
     "Start the web UI with `--xformers` or `--opt-sdp-attention`."},
    {"cure_part", "attention comfyui|!pytorch", ""},
    {"cure_part", "attention transformers",
     "Load the model with `attn_implementation=\"sdpa\"` or "
     "`\"flash_attention_2\"`, which never build that matrix."
     "{<vision ?> Or give it fewer pixels (the processor's `max_pixels`).|}"},
    {"cure_part", "attention",
     "Compute attention with `scaled_dot_product_attention` or FlashAttention, "
     "which never build that matrix; or halve the length, for a quarter of "
     "it."},
    {"cure_part", "fused_attention over_a_third !application",
     "Use shorter inputs{<vision|diffusers ?> or fewer pixels|}, or "
     "FlashAttention{<transformers ?> (`attn_implementation=\""
     "flash_attention_2\"`)|}. PyTorch's own attention builds the whole matrix "
     "where it has no kernel for the card, the type or the mask."},
    {"cure_part", "vae comfyui",
     "Use the nodes \"VAE Decode (Tiled)\" and \"VAE Encode (Tiled)\"."},
    {"cure_part", "vae !webui",
     "Run the VAE in tiles: in Diffusers, `pipe.vae.enable_tiling()`."},
    {"cure_part", "pairwise over_256_mib",
     "The tensor has an entry for every pair: compute it in slices of rows."},
    {"cure_part", "collective evaluating !sharded",
     "Gather less: reduce each rank's results first, or move them to the CPU."},
    {"cure_part", "moving over_a_third !forward",
     "Keep the data on the CPU, and move one batch at a time."},
    {"cure_part",
     "evaluating|inferring !tensorflow !jax !onnxruntime !keras !host !whisper "
     "!generating !diffusers !no_grad !trainer !lightning "
     "!ultralytics !application !sentence_transformers",
     "Run it under `torch.no_grad()`, if it is not: `model.eval()` alone keeps "
     "every activation, and so does each output or loss that is saved."},

    // The main knob of the tool, or of the phase.
    {"job_shrink", "ollama",
     "Use a shorter context (`/set parameter num_ctx 4096`, or "
     "`OLLAMA_CONTEXT_LENGTH`), or a smaller or more quantized model."},
    {"job_shrink", "llama_cpp host",
     "Use a smaller quantization or a shorter context (`-c`), or let the model "
     "be memory-mapped."},
    {"job_shrink", "llama_cpp ggml_weights",
     "Put fewer layers on the GPU (`-ngl`), or use a smaller quantization."},
    {"job_shrink", "llama_cpp ggml_compute",
     "Lower the micro-batch (`-ub`) or the context (`-c`), turn on flash "
     "attention (`-fa on`), or put fewer layers on the GPU (`-ngl`)."},
    {"job_shrink", "llama_cpp",
     "Use a shorter context (`-c`), a quantized cache (`-ctk q8_0`), or fewer "
     "layers on the GPU (`-ngl`)."},
    {"job_shrink", "mlx|metal",
     "Use a shorter context or sequence, a smaller batch, or a smaller or more "
     "quantized model."},
    {"job_shrink", "host", ""},
    {"job_shrink", "waking", "<offload_trainer>"},
    {"job_shrink", "vllm loading",
     "Use a quantized model, spread the weights with a larger "
     "`--tensor-parallel-size`, or keep some in RAM with `--cpu-offload-gb`."},
    {"job_shrink", "vllm profiling",
     "Lower `--max-model-len`, `--max-num-batched-tokens` and "
     "`--max-num-seqs`; "
     "for a model that takes images, `--limit-mm-per-prompt` too."},
    {"job_shrink", "sglang loading",
     "Use a quantized model (`--quantization fp8`), or spread the weights with "
     "a larger `--tp-size`."},
    {"job_shrink", "vllm|sglang",
     "Lower <server_share>, by 0.05 at a time. The KV cache takes all that it "
     "is allowed, and leaves too little for the rest."},
    {"job_shrink", "tgi !loading",
     "Lower `--max-batch-prefill-tokens` and `--max-input-tokens`."},
    {"job_shrink", "comfyui loading",
     "Use a smaller (fp8 or GGUF) model and text encoder."},
    {"job_shrink", "comfyui",
     "Lower the resolution, the number of frames or the batch size."},
    {"job_shrink", "webui",
     "Start the web UI with `--medvram` or, on 4 GiB or less, `--lowvram`; and "
     "leave out `--no-half` if the card can do without."},
    {"job_shrink", "diffusers spread !vae",
     "Lower the resolution or the number of frames, or offload layer by layer, "
     "with `enable_sequential_cpu_offload()`, which is slow."},
    {"job_shrink", "diffusers !vae|!over_a_third",
     "Call `pipe.enable_model_cpu_offload()` in place of `pipe.to(\"cuda\")`. "
     "`enable_sequential_cpu_offload()` needs still less, but is slow."},
    {"job_shrink", "whisper !training",
     "Use a smaller Whisper model; in faster-whisper or WhisperX, "
     "`compute_type=\"int8\"` and a lower `batch_size`."},
    {"job_shrink", "saving fsdp",
     "Or save it sharded, with `torch.distributed.checkpoint` (in Accelerate, "
     "`fsdp_state_dict_type: SHARDED_STATE_DICT`)."},
    {"job_shrink", "saving",
     "Call `torch.cuda.empty_cache()` just before saving, and save only the "
     "weights that were trained."},
    {"job_shrink", "building|optimizer_step|loading verl", "<offload_trainer>"},
    {"job_shrink", "building|optimizer_step|loading deepspeed",
     "Set `\"offload_optimizer\"` to the device `\"cpu\"`{<zero3 ?>, and lower "
     "`sub_group_size`|, or use ZeRO stage 3}; or add GPUs, or train fewer "
     "weights (LoRA)."},
    {"job_shrink", "building|optimizer_step|loading megatron",
     "Spread the model further (`--tensor-model-parallel-size`, "
     "`--pipeline-model-parallel-size`), and pass "
     "`--use-distributed-optimizer`."},
    {"job_shrink", "loading|dispatched",
     "{<dispatched ?>Use a smaller model, or more or larger cards|"
     "<transformers !training ?>Load the model in 16 bits (`dtype=\"auto\"`) "
     "or 4 (`BitsAndBytesConfig(load_in_4bit=True)`), or spread it over the "
     "GPUs and RAM (`device_map=\"auto\"`)|Load the weights in 16 bits or "
     "quantized, shard them over several GPUs, or use a smaller model}."},
    {"job_shrink", "building keras|tensorflow",
     "Use a smaller model. Look in `model.summary()` for a huge layer, such as "
     "a `Dense` after a `Flatten`, or an `Embedding`."},
    {"job_shrink", "building|optimizer_step",
     "Train fewer weights (LoRA), use an optimizer with less state "
     "({<trainer ?>`optim=\"adamw_8bit\"`|8-bit Adam, Adafactor}), or "
     "{<fsdp ?>add GPUs or offload to the CPU|<jax ?>shard the state over more "
     "devices|shard it (FSDP, ZeRO)}."},
    {"job_shrink", "verl",
     "Lower `ppo_micro_batch_size_per_gpu` and "
     "`log_prob_micro_batch_size_per_gpu` or, under `use_dynamic_bsz`, "
     "`ppo_max_token_len_per_gpu`."},
    {"job_shrink", "megatron",
     "Lower `--micro-batch-size` or `--seq-length`, or raise "
     "`--tensor-model-parallel-size`."},
    {"job_shrink", "trainer evaluating",
     "Lower `per_device_eval_batch_size`, which is 8 unless it is set."},
    {"job_shrink", "grpo",
     "Lower `per_device_train_batch_size`, `num_generations` or "
     "`max_completion_length`."},
    {"job_shrink", "trainer",
     "Lower `per_device_train_batch_size`, and raise "
     "`gradient_accumulation_steps` to match; or cut the inputs to fewer "
     "tokens{<trl ?> (`max_length`)|}."},
    {"job_shrink", "generating",
     "Use shorter prompts{<vision ?>, fewer pixels|}, a lower `max_new_tokens` "
     "or `num_beams`, or a smaller batch."},
    {"job_shrink", "deepspeed training",
     "Use a smaller batch (`train_micro_batch_size_per_gpu`, with more "
     "`gradient_accumulation_steps`), or shorter inputs."},
    {"job_shrink", "lightning training",
     "Use a smaller batch, with `Trainer(accumulate_grad_batches=N)` to match, "
     "or smaller inputs."},
    {"job_shrink", "ultralytics", "Lower `batch` or `imgsz`."},
    {"job_shrink", "sentence_transformers !training",
     "Lower `batch_size` in `encode`, or the model's `max_seq_length`."},
    {"job_shrink", "diffusers",
     "Lower the resolution, or the number of frames or of images at once."},
    {"job_shrink", "pytorch !chunks",
     "Use a smaller batch, or smaller inputs (length, resolution)."},

    // Its second knob.
    {"job_hold_less", "ollama !host",
     "Put fewer layers on the GPU (`num_gpu`), or keep some of it free with "
     "`OLLAMA_GPU_OVERHEAD` (in bytes): Ollama's estimate can be too low."},
    {"job_hold_less", "host|saving|waking|results_kept|llama_cpp|whisper", ""},
    {"job_hold_less", "server loading", ""},
    {"job_hold_less", "vllm profiling",
     "If that is not enough, the weights leave too little: use a quantized "
     "model, or a larger `--tensor-parallel-size`."},
    {"job_hold_less", "vllm",
     "Lower `--max-num-batched-tokens` or `--max-num-seqs`, or pass "
     "`--enforce-eager`, which keeps no CUDA graphs."},
    {"job_hold_less", "sglang",
     "Lower {<capturing ?>`--cuda-graph-max-bs`|`--chunked-prefill-size` (to "
     "4096 or 2048) or `--max-running-requests`}."},
    {"job_hold_less", "tgi",
     "Use a quantized model (`--quantize`), or more GPUs (`--num-shard`)."},
    {"job_hold_less", "comfyui",
     "{<!loading ?>Use a smaller (fp8 or GGUF) model, or start|Start} ComfyUI "
     "with `--vram-headroom 2` (before dynamic VRAM, `--reserve-vram 2`)."},
    {"job_hold_less", "webui",
     "Lower the resolution, the upscaling factor or the batch size."},
    {"job_hold_less", "diffusers",
     "Load the pipeline in 16 bits (`torch_dtype`) or quantized"
     "{<!loading ?>, or lower the resolution or the number of frames|}."},
    {"job_hold_less", "loading|dispatched",
     "If a model was loaded before, as in a notebook, free it or restart."},
    {"job_hold_less", "building|optimizer_step", ""},
    {"job_hold_less", "has_rollouts",
     "Lower <server_share>, or {<verl ?>set `enable_gradient_checkpointing` "
     "and `optimizer_offload`|set `vllm_enable_sleep_mode=True`}."},
    {"job_hold_less", "generating",
     "Load the model in 16 bits or quantized{<transformers ?>, or pass "
     "`cache_implementation=\"offloaded\"`|}."},
    {"job_hold_less", "trainer evaluating",
     "{<!predictions ?>Set `eval_accumulation_steps=1`, so that predictions do "
     "not pile up on the device.|}"},
    {"job_hold_less", "megatron",
     "Pass `--recompute-granularity full`, with `--recompute-method uniform` "
     "and `--recompute-num-layers 1`."},
    {"job_hold_less", "trainer",
     "{<!recomputes ?>Set `gradient_checkpointing=True` and `bf16=True`. |}"
     "{<dpo ?>`precompute_ref_log_probs=True` saves the reference model's "
     "pass. |}If a batch of 1 fails too, {<peft ?>load the base model in 4 "
     "bits (QLoRA)|<sharded ?>offload the optimizer, add GPUs or use LoRA|the "
     "model is too large to train whole: use LoRA, or shard it (FSDP, ZeRO)}."},
    {"job_hold_less", "ultralytics", "Use a smaller model."},
    {"job_hold_less", "data_parallel training",
     "`nn.DataParallel` gathers every output on the first GPU: use "
     "`DistributedDataParallel`, with `torch.autocast`."},
    {"job_hold_less", "lightning training",
     "Set `Trainer(precision=\"bf16-mixed\")`, or recompute activations with "
     "`torch.utils.checkpoint`."},
    {"job_hold_less", "evaluating|inferring",
     "Use 16 bits for the model, and keep results on the CPU."},
    {"job_hold_less", "training",
     "Use `torch.autocast`{<!recomputes ?>, or recompute activations with "
     "`torch.utils.checkpoint`|}. If it fails only after many steps, look for "
     "a "
     "loss or output that is kept without `.item()`."},
    {"job_hold_less", "",
     "If it trains, use `torch.autocast` and `torch.utils.checkpoint`. If not, "
     "run it under `torch.no_grad()`, with the model in 16 bits, quantized or "
     "partly offloaded."},

    {"server_share", "verl",
     "`actor_rollout_ref.rollout.gpu_memory_utilization`"},
    {"server_share", "trl", "`vllm_gpu_memory_utilization`"},
    {"server_share", "sglang", "SGLang's `--mem-fraction-static`"},
    {"server_share", "vllm_class|waking|has_rollouts",
     "vLLM's `gpu_memory_utilization`"},
    {"server_share", "", "vLLM's `--gpu-memory-utilization`"},
    {"offload_trainer", "verl",
     "Set `param_offload=True` and `optimizer_offload=True` for the actor, or "
     "add GPUs."},
    {"offload_trainer", "",
     "Before waking it, move the trainer's weights and optimizer state to the "
     "CPU, and call `torch.cuda.empty_cache()`."},

    // Where it is the machine's RAM that ran out.
    {"less_ram", "ollama|llama_cpp", "<job_shrink>"},
    {"less_ram", "predictions", "<cure_part>"},
    {"less_ram", "array",
     "Check that the shape is meant. If so, use a smaller data type, a sparse "
     "array or `numpy.memmap`, or work in pieces."},
    {"less_ram", "loader",
     "Lower the loader's {<trainer ?>`dataloader_num_workers`|`num_workers` or "
     "`prefetch_factor`}: each worker comes to hold a copy of the data set's "
     "Python objects."},
    {"less_ram", "ray_monitor|ray_worker",
     "{<verl ?>Turn `param_offload` and `optimizer_offload` off, or lower "
     "the loader's workers: all of them use RAM|Run fewer tasks at once, by "
     "raising `num_cpus` for each, or give each less data}."},
    {"less_ram", "comfyui",
     "Use a smaller (fp8 or GGUF) model, or fewer frames; or start ComfyUI "
     "with `--disable-pinned-memory`."},
    {"less_ram", "loading",
     "Weights pass through RAM, and each rank loads its own copy. Load them in "
     "16 bits straight to the GPU (`dtype=\"auto\"`, `device_map`), or on one "
     "rank only (`fsdp_cpu_ram_efficient_loading`, ZeRO-3)."},
    {"less_ram", "one_tensor_in_ram over_1_gib",
     "Check the tensor's shape; if it is meant, compute it in slices, or use "
     "smaller inputs or a smaller batch."},
    {"less_ram", "",
     "Hold less in RAM: load data in pieces, use fewer workers or ranks, "
     "offload less to the CPU, or look for a list or cache that grows."},
};

}  // namespace

std::span<const Phrase> JobRemedies() { return kRemedies; }

}  // namespace bfc
