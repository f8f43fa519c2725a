#include "benchmarks/worker/ways.h"

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "timing/callers.h"
#include "timing/library.h"
#include "timing/script.h"

namespace bfc::internal {
namespace {

const NamingCaller::Names& InventedNames() {
  static std::array<std::string, NamingCaller::Names().size()> texts;
  static const NamingCaller::Names kNames = [] {
    NamingCaller::Names names{};
    for (size_t i = 0; i < names.size(); ++i) {
      texts[i] = absl::StrCat("model/layer_", i, "/MatMul");
      names[i] = texts[i].c_str();
    }
    return names;
  }();
  return kNames;
}

std::vector<Step> EachTwice(const std::vector<Step>& steps) {
  std::vector<Step> doubled;
  doubled.reserve(2 * steps.size());
  for (Step step : steps) {
    step.slot *= 2;
    doubled.push_back(step);
    ++step.slot;
    doubled.push_back(step);
  }
  return doubled;
}

}  // namespace

absl::StatusOr<Stage> SetStage(const Library& library,
                               const std::string& options, std::string_view way,
                               Script script) {
  absl::StatusOr<Instance> instance = Instance::Create(library, options);
  if (!instance.ok()) return instance.status();
  const PlainCaller plain(*instance);
  Stage stage{*std::move(instance), {}, std::move(script), plain};
  if (way == "stream" && library.allocate_on_stream != nullptr) {
    stage.caller = StreamCaller(stage.instance);
  } else if (way == "named" && library.set_scope != nullptr) {
    stage.caller = NamingCaller(stage.instance, InventedNames());
  } else if (way == "aligned") {
    for (Step& step : stage.script.loop) step.alignment_log2 = 12;
  } else if (way == "two") {
    absl::StatusOr<Instance> second = Instance::Create(library, options);
    if (!second.ok()) return second.status();
    stage.second = *std::move(second);
    stage.script = {EachTwice(stage.script.setup), EachTwice(stage.script.loop),
                    2 * stage.script.slots};
    stage.caller = TwoAllocatorsCaller(stage.instance, *stage.second);
  } else if (way != "plain") {
    return absl::UnimplementedError(absl::StrCat("no way of calling ", way));
  }
  return stage;
}

}  // namespace bfc::internal
