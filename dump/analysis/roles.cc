#include "dump/analysis/roles.h"

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "allocator/state/provenance.h"

namespace bfc {
namespace {

using enum Phase;

struct Sign {
  std::string_view file;  // Part of the path.
  // The whole name, or part of it after a star. Empty matches any.
  std::string_view function;
  Phase phase = kUnknown;
  uint8_t traits = 0;
};

// A frame gets the phase of the first row that has one, and the traits of all.
constexpr Sign kSigns[] = {
    {"/torch/autograd/", "_make_grads", kBackward, Role::kStartsBackward},
    {"/torch/autograd/", "backward", kBackward},
    {"/torch/autograd/", "grad", kBackward},
    {"/torch/utils/checkpoint.py", "unpack_hook", kBackward},
    {"/torch/utils/checkpoint.py", "", kUnknown, Role::kCheckpointed},
    {"", "backward", kBackward},

    {"/torch/nn/modules/module.py", "_call_impl", kForward, Role::kInModel},
    {"", "forward", kForward, Role::kInModel},
    {"", "generate", kForward, Role::kInModel},
    // An optimizer may be handed the forward pass, as Lightning's is.
    {"", "*closure", kForward},
    {"", "training_step", kForward},

    {"/torch/optim/swa_utils.py", "", kMakingWeights},
    {"/torch/optim/", "", kOptimizer},
    {"/torch/distributed/optim/", "", kOptimizer},
    {"optim", "step", kOptimizer},
    {"/deepspeed/runtime/zero/", "step", kOptimizer},
    {"/deepspeed/", "initialize_optimizer_states", kOptimizer},
    {"/torch/optim/ada", "*_tensor_", kUnknown, Role::kUpdatesInPlace},
    {"/torch/optim/", "*_tensor_nadam", kUnknown, Role::kUpdatesInPlace},
    {"/torch/optim/", "*_tensor_radam", kUnknown, Role::kUpdatesInPlace},
    {"/torch/optim/", "*_tensor_rmsprop", kUnknown, Role::kUpdatesInPlace},

    {"/torch/nn/parallel/distributed.py", "_ddp_init_helper",
     kHandlingGradients},
    {"/torch/nn/parallel/distributed.py", "_pre_forward", kHandlingGradients},
    {"/torch/distributed/fsdp/", "*post_backward", kHandlingGradients,
     Role::kInBackward},
    {"/torch/distributed/fsdp/", "*pre_backward", kUnknown, Role::kInBackward},
    {"/torch/nn/utils/clip_grad.py", "", kHandlingGradients},

    {"/torch/nn/modules/module.py", "_apply", kMakingWeights},
    {"/torch/nn/modules/", "__init__", kMakingWeights},
    {"/torch/nn/parameter.py", "", kMakingWeights},
    {"/torch/distributed/fsdp/", "__init__", kMakingWeights},
    {"/torch/distributed/fsdp/", "fully_shard", kMakingWeights},
    {"/torch/distributed/fsdp/", "*unshard", kMakingWeights},
    {"/modeling_", "__init__", kMakingWeights},
    {"/transformers/core_model_loading.py", "", kMakingWeights},
    {"/accelerate/", "set_module_tensor_to_device", kMakingWeights},
    {"/peft/", "inject_adapter", kMakingWeights},
    {"/peft/", "*cast_adapter_dtype", kMakingWeights},
    {"/peft/", "prepare_model_for_kbit_training", kMakingWeights},
    {"", "from_pretrained", kMakingWeights},
    {"", "*init_weight", kMakingWeights},
    {"", "*load_weight", kMakingWeights},
    {"", "load_model", kMakingWeights},

    {"", "*cross_entropy", kUnknown, Role::kLoss},
    {"", "*log_softmax", kUnknown, Role::kLoss},
    {"", "*LogSoftmaxBackward", kUnknown, Role::kLoss},
    {"", "*NllLossBackward", kUnknown, Role::kLoss},
    {"", "ForCausalLMLoss", kUnknown, Role::kLoss},
    {"/cache_utils", "", kUnknown, Role::kKeyValueCache},
    {"", "*kv_cache", kUnknown, Role::kKeyValueCache},
    {"/transformers/", "evaluation_loop", kUnknown, Role::kTrainerEvaluates},
    {"/transformers/", "prediction_loop", kUnknown, Role::kTrainerEvaluates},
};

bool Matches(const Sign& sign, const Frame& frame) {
  const bool function_matches =
      sign.function.starts_with('*')
          ? absl::StrContains(frame.function, sign.function.substr(1))
          : sign.function.empty() || sign.function == frame.function;
  return function_matches && absl::StrContains(frame.file, sign.file);
}

Role RoleOf(const Frame& frame) {
  Role role;
  if (frame.code == Frame::Code::kAutograd) role.phase = kBackward;
  for (const Sign& sign : kSigns) {
    if (!Matches(sign, frame)) continue;
    if (role.phase == kUnknown) role.phase = sign.phase;
    role.traits |= sign.traits;
  }
  if (role.phase == kBackward) role.traits |= Role::kInBackward;
  return role;
}

}  // namespace

std::vector<Role> RolesOf(const Stacks* stacks) {
  std::vector<Role> roles(1);
  if (stacks == nullptr) return roles;
  std::vector<Role> of_frames;
  absl::flat_hash_set<std::string_view> files_of_models;
  for (const Frame& frame : stacks->frames) {
    of_frames.push_back(RoleOf(frame));
    if (frame.function == "forward") files_of_models.insert(frame.file);
  }
  // A constructor alone may be a data set's; one within another is a layer's.
  const auto builds_layer = [&](uint32_t call) {
    const uint32_t caller = stacks->calls[call].caller;
    return stacks->Innermost(call).function == "__init__" && caller != 0 &&
           stacks->Innermost(caller).function == "__init__" &&
           files_of_models.contains(stacks->Innermost(call).file);
  };

  for (size_t call = 1; call < stacks->calls.size(); ++call) {
    Role role = roles[stacks->calls[call].caller];
    const Role& own = of_frames[stacks->calls[call].frame];
    const bool recomputes = role.phase == kBackward && own.phase == kForward;
    if (own.phase != kUnknown && !recomputes) role.phase = own.phase;
    if (role.phase == kUnknown && builds_layer(call)) {
      role.phase = kMakingWeights;
    }
    role.traits |= own.traits;
    if (stacks->Innermost(call).code == Frame::Code::kUser) {
      role.user_call = call;
    }
    roles.push_back(role);
  }
  return roles;
}

}  // namespace bfc
