// The order of advice for each cause. A <topic> is worded in remedies.cc, and a
// row is left out if the tool has no words for it.
#include "dump/answer/advice.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "dump/answer/facts.h"
#include "dump/model/tags.h"

namespace bfc {
namespace {

// These come before a file's own remedies.
constexpr Step kFirstSteps[] = {
    {"!others !own_outside !capped !had_room", "<use_setting>"},
    {"!others !own_outside !capped !had_room", "<use_bfc>"},

    {"absurd",
     "Print the shapes that go into the operation that failed. Look for an "
     "unintended broadcast, a negative or overflowed count, or a size read "
     "from uninitialized or corrupt data. No setting will help, nor will a "
     "larger device."},
    {"out_of_step",
     "Check that every rank makes the same collectives in the same order: look "
     "for one under `if rank == 0`, a rank with fewer batches, or an earlier "
     "error on another rank. `TORCH_DISTRIBUTED_DEBUG=DETAIL` names a "
     "mismatch."},
    {"out_of_step",
     "Call `torch.cuda.set_device(local_rank)` first. If the object is really "
     "large, send less, or use a Gloo group."},
    {"tiny_pool",
     "Look with <monitor> for another process on the card, such as an old "
     "notebook; stop it, and start this one again."},
    {"tiny_pool",
     "If there is none, remove the cap: {<jax ?>`XLA_CLIENT_MEM_FRACTION`|a "
     "`memory_limit` or `per_process_gpu_memory_fraction` in the program}."},
    {"intel_limit",
     "Split the tensor or its batch, so that each piece is under 4 GiB. For "
     "attention, compute it in slices."},

    {"capped", "<raise_cap>"},
    {"capped !told",
     "If the cap has to stay, the job has to make do with less. <shrink>"},

    {"had_room limit_inferred", "<raise_cap>"},
    {"had_room windows",
     "Enlarge the page file, close programs that use much RAM, or use fewer "
     "data-loading workers. Under WSL, raise `memory` and `swap` in "
     "`.wslconfig`."},
    {"had_room",
     "Watch the device with <monitor> while the job runs: another process may "
     "have held the memory for a moment, or a container or scheduler may allow "
     "this job only a share."},
    {"had_room !windows !limit_inferred",
     "Check that the machine has RAM left, and that the process has no limit "
     "on its address space (`ulimit -v`). If all is well, suspect the driver."},

    // Every rank loads a checkpoint onto the one GPU that saved it.
    {"others checkpoint !chunks", "<cure_part>"},
    {"others may_be_desktop", "<shrink>"},
    {"others", "<stop_others>"},
    {"others !told !may_be_desktop",
     "If the device has to be shared, the job has to make do with less. "
     "<shrink>"},

    {"own_outside", "<release_own>"},
    {"own_outside", "<shrink>"},
    {"own_outside", "<raise_limit>"},

    {"trainer_evaluation leak|full|tight|fragmented",
     "The Trainer keeps every batch's logits on the device until the "
     "evaluation ends. Reduce them with `preprocess_logits_for_metrics`, move "
     "them off with `eval_accumulation_steps=1`, or, if no metric needs them, "
     "set `prediction_loss_only=True`."},
    {"leak !trainer_evaluation",
     "Find what keeps {the results of <leak_source>|those tensors} after their "
     "step: a list, a cache, or a loss that is summed with its graph attached. "
     "A smaller batch only delays the failure."},
    {"leak stacks !trainer_evaluation",
     "Keep `.item()` or `.detach().cpu()` of them, or only the part that you "
     "need. `.detach()` alone leaves a tensor on the device."},
    {"leak replayed", "<raise_limit>"},

    {"graph_pools", "<release_graphs>"},
    {"graph_pools !told",
     "If the graphs have to stay, the job has to make do with less. <shrink>"},

    {"other_stream",
     "Make the large tensors on one stream, and hand them to others with "
     "`record_stream`; or free what the other stream still holds, so that its "
     "memory can go back to the device."},
    {"other_stream", "<place_better>"},
};

// These are for a file that has no remedies of its own.
constexpr Step kLaterSteps[] = {
    {"", "<use_setting>"},
    {"", "<use_bfc>"},

    {"none complete",
     "If a request failed at this moment, give its size, as in `--request "
     "512MiB`, to learn why. The error message has it."},
    {"none !complete",
     "If a request failed, give bfc the whole log, with the error message; or "
     "give its size, as in `--request 512MiB`."},
    {"none !complete much_idle",
     "Much of the pool is idle. If a request failed in spite of that, it is "
     "fragmented.{ <place_better>|}"},

    {"full|fragmented|one_tensor|unknown|refused !kinds !pinned",
     "<cure_part>"},
    {"full|one_tensor|unknown", "<largest_buffer>"},

    {"cannot_fit trains", "<less_state>"},
    {"cannot_fit", "<less_weights>"},
    {"cannot_fit",
     "Or use a device with well over <oversized_model>, which leaves room for "
     "the activations."},

    {"peak rising",
     "For the memory that keeps rising, look for a list or cache that keeps "
     "those tensors, or a loss that is summed with its graph attached."},

    {"cache", "<less_cache>"},
    {"cache", "<less_weights>"},

    // Only one request is known to fail, and others hold enough for it.
    {"full process others_hold_enough", "<stop_others>"},
    {"full over_a_third !before_batch !server !application !logits !attention "
     "!fused_attention !predictions !vae !pairwise",
     "This one request is <request>, so start with the tensor that failed. "
     "Attention and pairwise distances grow with the square of the length or "
     "resolution: use smaller inputs, or compute it in slices."},
    {"full|tight|peak",
     "The optimizer's step holds <temporaries> of temporaries. In "
     "`torch.optim`, `fused=True` or `foreach=False` avoids most of them."},
    {"full|tight|peak !peak|kinds",
     "<shrink>{<kinds|!failed_in|forward|backward !only_crumbs !over_device "
     "!server !application !diffusers ?> At least <shortfall> has to go, and "
     "more if the peak was still to come.|}"},
    {"full|tight|fragmented !kv_cache !peak",
     "If this job trains all its weights with Adam, they will take "
     "<adam_would_take> with their gradients and state, which no batch size "
     "fits: train fewer of them (LoRA), or shard them (FSDP)."},
    {"full|tight|peak !peak|kinds", "<hold_less>"},
    {"full|tight|peak most_activations|also_activations",
     "The loss holds <loss> in copies of the logits, which recomputing the "
     "layers does not shrink. Compute it over slices of the tokens, or with a "
     "fused linear and cross-entropy kernel."},
    {"full|tight|peak also_activations", "<less_activations>"},
    {"full|tight|peak also_optimizer", "<less_state>"},
    {"full|tight|peak also_weights", "<less_weights>"},
    {"full|tight|peak also_gradients", "<less_gradients>"},
    {"peak",
     "Set `<setting_change>`: replayed with it, the history needs "
     "<setting_saves> less of the device."},
    {"full others_hold_much", "<stop_others>"},
    {"full own_share !server", "<release_own>"},
    {"full", "<raise_limit>"},

    // Replays have shown that better placement would not save the job.
    {"fragmented tried !cured", "<shrink>"},
    {"fragmented tried !cured", "<hold_less>"},
    {"fragmented server|has_rollouts|application", "<shrink>"},
    {"fragmented|full verdict=fragmentation !only_crumbs", "<place_better>"},
    {"fragmented|full verdict=fragmentation",
     "<use_one_region> It is now <regions>, and holes never merge across "
     "regions."},
    {"fragmented|full verdict=fragmentation !cured !server "
     "!application !before_batch !predictions",
     "<vary_less>"},
    {"fragmented others_hold_much", "<stop_others>"},
    {"fragmented own_share !server", "<release_own>"},
    {"padding|full verdict=padding", "<pad_less>"},
    {"refused|full verdict=growth_refused", "<free_the_device>"},
    {"refused onnxruntime", "<place_better>"},
    {"fragmented|padding|refused", "<shrink>"},
    {"fragmented server|application", "<hold_less>"},
    {"fragmented|padding replayed", "<raise_limit>"},

    {"not_yet_safe|full verdict=fits",
     "{<pending> was freed but still waits for work on a stream. Synchronize "
     "before the large request, or make it on the stream that freed the "
     "memory.|Memory may have come free between the failure and this record, "
     "or be set aside for another stream or use. Run fewer steps or sessions "
     "side by side.}"},
    {"not_yet_safe",
     "Use a slightly smaller batch, so that the request need not wait for that "
     "memory."},
    {"full|fragmented|padding|refused !chunks pytorch|bfc", "<log_more>"},

    {"one_tensor|unknown one_tensor|over_any_device "
     "before_batch|application|server|trainer|generating|diffusers|"
     "lists_buffers|meaning",
     "<shrink>"},
    {"one_tensor|unknown one_tensor|over_any_device lists_buffers|meaning",
     "<hold_less>"},
    {"one_tensor|unknown one_tensor|over_any_device !lists_buffers !meaning "
     "!logits !attention !vae !before_batch !predictions",
     "Check the shape of the tensor that failed: a size like this often comes "
     "from an unintended broadcast, attention over a long input, or a whole "
     "data set in one batch. If it is meant, compute it in slices or use a "
     "smaller batch."},
    {"one_tensor amd",
     "If the device should have more than <device>, ROCm has misread it, as it "
     "may on processors that share their memory with the GPU: try a newer "
     "kernel and driver."},
    // No setting doubles what a device has.
    {"one_tensor bfc|under_twice_the_limit !lists_buffers !meaning",
     "<raise_limit>"},

    {"unknown !over_any_device over_16_gib pytorch !host !in_use !failed_in "
     "!application",
     "Find the tensor that failed. At this size it is most often attention "
     "with no fused kernel, which grows with the square of the length or "
     "resolution: use FlashAttention, or smaller inputs."},
    {"unknown unified_memory",
     "Give the job more RAM, or turn unified memory off: unset "
     "`TF_FORCE_UNIFIED_MEMORY`, and keep the memory fraction under 1."},
    {"unknown host !pinned !bfc !backing_refused", "<less_ram>"},
    {"unknown !over_any_device cap", "<raise_cap>"},
    {"unknown !over_any_device backing_refused host", "<free_the_device>"},
    {"unknown !over_any_device room_is_stated !backing_refused",
     "<raise_limit>"},
    {"unknown !over_any_device needs_under_half", "<free_the_device>"},
    {"unknown !over_any_device", "<shrink>"},
    {"unknown !over_any_device function|pictured_full|pytorch|tensorflow",
     "<hold_less>"},
    {"unknown !over_any_device jax !backing_refused", "<raise_limit>"},
    {"unknown !over_any_device !host !function !tpu|backing_refused",
     "<free_the_device>"},
    {"unknown !over_any_device !host backing_refused|device_free onnxruntime",
     "<place_better>"},
    {"unknown !over_any_device !function !backing_refused|!host", "<log_more>"},
};

}  // namespace

std::vector<std::string> Advise(const Facts& facts,
                                const std::vector<std::string>& told) {
  std::vector<std::string> advice;
  const auto add = [&advice](std::string text) {
    if (!text.empty() && std::ranges::find(advice, text) == advice.end()) {
      advice.push_back(std::move(text));
    }
  };
  const auto follow = [&](std::span<const Step> steps) {
    for (const auto& [when, text] : steps) {
      if (facts.Hold(when)) add(facts.Fill(text, Remedies()));
    }
  };
  follow(kFirstSteps);
  if (facts.Hold("absurd|out_of_step|tiny_pool")) return advice;
  // Where others are the cause, the advice has sent the user to look.
  const bool has_looked = !advice.empty();
  for (const std::string& remedy : told) {
    if (AsTag(remedy) ||
        (has_looked && absl::StrContains(remedy, "<monitor>"))) {
      continue;
    }
    add(absl::StrReplaceAll(
        remedy, {{"<monitor>", facts.Fill("<monitor>", Remedies())},
                 {"<shrink>", facts.Fill("<shrink>", Remedies())}}));
  }
  follow(MessageSteps());
  if (facts.Hold("no_figures|device_full !rmm !tensorrt !ollama !llama_cpp")) {
    follow(BlindSteps());
  }
  if (facts.Hold("!told")) follow(kLaterSteps);
  return advice;
}

std::string RuledOut(const Facts& facts) {
  return facts.Fill("{<no_setting> <no_batch>|<no_setting>|<no_batch>}",
                    Remedies());
}

std::string UndefinedInAdvice(const Facts& facts) {
  std::string names;
  for (const auto steps :
       {std::span<const Step>(kFirstSteps), std::span<const Step>(kLaterSteps),
        MessageSteps(), BlindSteps()}) {
    for (const auto& [when, text] : steps) {
      names += facts.Undefined({"", when, text}, Remedies());
    }
  }
  for (const Phrase& row : Remedies()) {
    names += facts.Undefined(row, Remedies());
  }
  return names;
}

}  // namespace bfc
