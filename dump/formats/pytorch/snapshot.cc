#include "dump/formats/pytorch/snapshot.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/base/pytorch_conf.h"
#include "dump/formats/parts/check_state.h"
#include "dump/formats/parts/limits.h"
#include "dump/formats/pytorch/device_history.h"
#include "dump/formats/pytorch/device_record.h"
#include "dump/formats/pytorch/device_state.h"
#include "dump/formats/pytorch/frame_namer.h"
#include "dump/formats/pytorch/pickle.h"
#include "dump/formats/pytorch/step_clock.h"

namespace bfc {
namespace {

using Action = DeviceRecord::Action;
using Value = Pickle::Value;

std::optional<Action> ActionNamed(std::string_view name) {
  if (name == "alloc") return Action::kAllocate;
  if (name == "free_requested" || name == "free_completed" || name == "free") {
    return Action::kFree;
  }
  if (name == "segment_alloc") return Action::kAddSegment;
  if (name == "segment_map") return Action::kMapPages;
  if (name == "segment_free" || name == "segment_unmap")
    return Action::kRelease;
  if (name == "oom") return Action::kOutOfMemory;
  return std::nullopt;
}

// Takes the records of every device out of a pickle. The first failure sticks.
class Extractor {
 public:
  explicit Extractor(const Pickle& pickle) : budget_(pickle.object_count()) {
    const Value root = pickle.root();
    // torch.cuda.memory_snapshot() gives the segments alone.
    const Value segments = root.is_list() ? root : root["segments"];
    if (!segments.is_list()) Fail("it has no list of \"segments\"");
    for (const Value note : root["external_annotations"].items()) {
      ReadAnnotation(note);
    }
    clock_.Number();
    for (const Value segment : segments.items()) {
      if (Spend()) ReadSegment(segment);
    }
    int64_t device = 0;
    for (const Value trace : root["device_traces"].items()) {
      if (!trace.items().empty() && Spend()) ReadTrace(trace, device);
      ++device;
    }
  }

  const absl::Status& status() const { return status_; }
  std::map<int64_t, DeviceRecord>& devices() { return devices_; }
  const NameTable& names() const { return namer_.names(); }
  const StackTable& stacks() const { return namer_.stacks(); }

 private:
  void Fail(std::string_view what) {
    status_.Update(absl::InvalidArgumentError(absl::StrCat(
        "no memory data found: this pickle is not a PyTorch memory snapshot, "
        "or is damaged: ",
        what)));
  }

  // Every segment, block and entry of a real snapshot is an object of its own.
  // Lists that share them could describe billions in a few kilobytes.
  bool Spend() {
    if (--budget_ < 0) Fail("its lists repeat the same objects");
    if (devices_.size() > kAllocatorLimit.most) {
      status_.Update(kAllocatorLimit.Exceeded());
    }
    return status_.ok();
  }

  uint64_t Integer(Value dict, std::string_view key) {
    const std::optional<int64_t> value = dict[key].integer();
    if (!value)
      Fail(absl::StrCat("a record has no whole number \"", key, "\""));
    return value.value_or(0);
  }

  uint64_t Size(Value dict, std::string_view key) {
    const int64_t size = Integer(dict, key);
    if (size >= 0) return size;
    status_.Update(InconsistentStateError(absl::StrFormat(
        "a \"%s\" of %d is negative, or overflows", key, size)));
    return 0;
  }

  void ReadAnnotation(Value note) {
    const std::string_view name = note["name"].string().substr(0, 200);
    const double time = note["time_us"].integer().value_or(0);
    if (note["stage"].string() == "START") {
      clock_.Began(name, time);
    } else {
      clock_.Ended(name, time);
    }
  }

  void ReadSegment(Value segment) {
    const int64_t index = segment["device"].integer().value_or(0);
    DeviceRecord& device = devices_[index];
    const Region region = {Integer(segment, "address"),
                           Size(segment, "total_size")};
    device.segments.push_back(region);
    device.expandable |= segment["is_expandable"].integer() == 1;

    const uint64_t stream = segment["stream"].integer().value_or(0);
    const uint32_t pool = PoolNumber(segment["segment_pool_id"]);
    const bool small = segment["segment_type"].string() == "small";
    uint64_t listed = 0;
    for (const Value block : segment["blocks"].items()) {
      if (!Spend()) return;
      device.blocks.push_back(
          {ReadBlock(block, region.address + listed), stream, pool, small});
      const Chunk& chunk = device.blocks.back().chunk;
      listed += chunk.size;
      if (chunk.in_use && block["state"].string() != "active_allocated") {
        waiting_at_end_.emplace(index, chunk.address);
      }
    }
    if (listed != region.size) {
      status_.Update(InconsistentStateError(absl::StrFormat(
          "the segment of %d bytes at %#x has blocks of %d bytes in all",
          region.size, region.address, listed)));
    }
  }

  uint32_t PoolNumber(Value id) {
    const auto parts = id.items();
    if (parts.size() != 2) return 0;
    const std::pair key(parts[0].integer().value_or(0),
                        parts[1].integer().value_or(0));
    return pools_.try_emplace(key, pools_.size()).first->second;
  }

  Chunk ReadBlock(Value block, uint64_t next_address) {
    const std::string_view state = block["state"].string();
    if (state.empty()) Fail("a block has no \"state\"");
    Chunk chunk = {.address = static_cast<uint64_t>(
                       block["address"].integer().value_or(next_address)),
                   .size = Size(block, "size"),
                   .in_use = state != "inactive"};
    if (!chunk.in_use) return chunk;

    // Before PyTorch 2.1, the details are in the first item of "history".
    const auto history = block["history"].items();
    const Value details = history.empty() ? block : history.front();
    const FrameNamer::Named named = namer_.Read(details["frames"]);
    chunk.op_name = named.name;
    chunk.provenance.stack = named.stack;
    if (block["requested_size"].integer()) {
      chunk.requested_size = Size(block, "requested_size");
    } else if (details["real_size"].integer()) {
      chunk.requested_size = Size(details, "real_size");
    }
    return chunk;
  }

  // PyTorch writes a free twice: when the program asks, and when the streams
  // are done with the block. Unless something comes between, that is one entry.
  void ReadTrace(Value entries, int64_t index) {
    DeviceRecord& device = devices_[index];
    std::vector<DeviceRecord::Entry>& trace = device.trace;
    trace.reserve(entries.items().size());
    absl::flat_hash_map<uint64_t, size_t> requested;  // By address.
    for (const Value value : entries.items()) {
      if (!Spend()) return;
      const std::string_view name = value["action"].string();
      const std::optional<Action> action = ActionNamed(name);
      if (!action) continue;
      const DeviceRecord::Entry entry = ReadEntry(value, *action);
      device.expandable |= action == Action::kMapPages;
      if (name == "free_requested") {
        requested[entry.address] = trace.size();
      } else if (action == Action::kAllocate) {
        requested.erase(entry.address);
      } else if (action == Action::kFree) {
        if (const auto request = requested.extract(entry.address)) {
          if (request.mapped() + 1 == trace.size()) continue;
          trace[request.mapped()].action = Action::kAwaitStream;
        }
      }
      trace.push_back(entry);
    }
    for (const auto& [address, place] : requested) {
      if (waiting_at_end_.contains({index, address})) {
        trace[place].action = Action::kAwaitStream;
      }
    }
  }

  DeviceRecord::Entry ReadEntry(Value value, Action action) {
    DeviceRecord::Entry entry = {
        .action = action,
        .size = Size(value, "size"),
        .stream = static_cast<uint64_t>(value["stream"].integer().value_or(0))};
    if (action != Action::kOutOfMemory) {
      entry.address = Integer(value, "addr");
    } else if (value["device_free"].integer()) {
      entry.device_free = Size(value, "device_free");
    }
    if (action == Action::kAllocate || action == Action::kOutOfMemory ||
        action == Action::kRelease) {
      const FrameNamer::Named named = namer_.Read(value["frames"]);
      entry.name = named.name;
      entry.stack = named.stack;
    }
    if (const std::optional<int64_t> time = value["time_us"].integer()) {
      entry.step = clock_.StepAt(*time);
    }
    return entry;
  }

  absl::Status status_;
  int64_t budget_;
  FrameNamer namer_;
  StepClock clock_;
  std::map<std::pair<int64_t, int64_t>, uint32_t> pools_ = {{{0, 0}, 0}};
  std::map<int64_t, DeviceRecord> devices_;
  // The devices and addresses of blocks that are freed, but not yet reusable.
  absl::flat_hash_set<std::pair<int64_t, uint64_t>> waiting_at_end_;
};

// The string is the last that was set, and the keys beside it are what held.
PyTorchConf ConfOf(Value settings, Contents& contents) {
  constexpr size_t kMostCharacters = 4096;
  std::string text(
      settings["PYTORCH_CUDA_ALLOC_CONF"].string().substr(0, kMostCharacters));
  if (const int64_t bytes = settings["max_split_size"].integer().value_or(0);
      bytes > 0) {
    absl::StrAppend(&text, ",max_split_size_mb:", bytes >> 20);
  }
  std::vector<std::string> skipped;
  PyTorchConf conf = *ParsePyTorchConf(text, &skipped);
  if (!skipped.empty()) {
    contents.notes.push_back(
        absl::StrCat("A replay leaves out the job's settings that bfc does not "
                     "know: ",
                     absl::StrJoin(skipped, ", "), "."));
  }
  return conf;
}

void AddStates(const DeviceRecord& device, const std::string& name,
               const NameTable& names, Contents& contents) {
  const auto state_after = [&](size_t entries) {
    State state = DeviceState(device, entries, names);
    state.allocator_name = name;
    return state;
  };
  size_t failures = 0;
  size_t to_last_failure = 0;
  for (size_t i = 0; i < device.trace.size(); ++i) {
    if (device.trace[i].action != Action::kOutOfMemory) continue;
    ++failures;
    to_last_failure = i + 1;
  }
  if (failures > 1) {
    contents.notes.push_back(
        absl::StrFormat("%s ran out of memory %d times; the last is reported.",
                        name, failures));
  }
  if (failures != 0 && to_last_failure != device.trace.size()) {
    State state = state_after(to_last_failure);
    const bool sound = CheckState(state).ok();
    if (sound) contents.states.push_back(std::move(state));
    contents.notes.push_back(absl::StrCat(
        "The snapshot was taken after ", name, " ran out of memory. ",
        sound ? "The state at the failure is worked out from the later events."
              : "The later events do not match its blocks, so the state at the "
                "failure is unknown."));
  }
  if (!device.segments.empty() || failures != 0) {
    contents.states.push_back(state_after(device.trace.size()));
  }
}

}  // namespace

bool IsPickle(std::string_view head) { return Pickle::Recognize(head); }

absl::StatusOr<Contents> ReadSnapshot(Input& input, std::string& message) {
  absl::StatusOr<Pickle> pickle = Pickle::Read(input);
  if (!pickle.ok()) return pickle.status();
  Extractor snapshot(*pickle);
  if (!snapshot.status().ok()) return snapshot.status();
  if (!snapshot.stacks().status().ok()) return snapshot.stacks().status();

  Contents contents = {.kind = "PyTorch CUDA snapshot"};
  const Value settings = pickle->root()["allocator_settings"];
  // Under `bfc run`, PyTorch's own allocator placed nothing.
  const bool on_bfc =
      settings["PYTORCH_CUDA_ALLOC_CONF"].string() == "backend:bfc";
  const PyTorchConf conf = on_bfc ? PyTorchConf() : ConfOf(settings, contents);
  const Value saved = pickle->root()["bfc"];
  message = saved["message"].string();
  const bool is_whole = saved["events_dropped"].integer() == 0;
  *pickle = Pickle();  // It is most of the memory, and all is out of it now.
  for (auto& [index, device] : snapshot.devices()) {
    device.on_bfc = on_bfc;
    const std::string name = absl::StrCat("cuda:", index);
    AddStates(device, name, snapshot.names(), contents);
    absl::Status status =
        AddDeviceHistory(device, name, snapshot.names(), conf, contents);
    if (!status.ok()) return status;
  }
  for (State& state : contents.states) state.stacks = snapshot.stacks().Share();
  for (History& history : contents.histories) {
    history.stacks = snapshot.stacks().Share();
    if (is_whole) history.cut = false;
    if (!on_bfc) continue;
    history.framework = Framework::kBfc;
    history.pytorch.reset();
  }
  if (contents.states.empty() && contents.histories.empty()) {
    return input.Error(
        "no memory data found: this PyTorch snapshot has no segments and no "
        "allocations");
  }
  return contents;
}

}  // namespace bfc
