#include "tests/logs/dialects.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"

namespace bfc::testing {
namespace {

std::string TensorFlowSize(uint64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, "B");
  size_t unit = 0;
  for (; bytes >= 1 << 20; ++unit) bytes /= 1024;
  return absl::StrFormat("%.*f%ciB", unit == 0 ? 1 : 2, bytes / 1024.0,
                         "KMGT"[unit]);
}

std::string PyTorchSize(uint64_t bytes) {
  if (bytes <= 1024) return absl::StrCat(bytes, " bytes");
  size_t unit = 0;
  double value = bytes / 1024.0;
  for (; value > 1024 && unit < 2; ++unit) value /= 1024;
  return absl::StrFormat("%.2f %ciB", value, "KMG"[unit]);
}

class Printer {
 public:
  Printer(const State& failure, Dialect dialect)
      : state_(failure),
        dialect_(dialect),
        in_use_(FiguresOf(failure).bytes_in_use->low),
        free_(FiguresOf(failure).free_bytes->low),
        limit_(failure.stated.limit_bytes->low),
        request_(failure.stated.failed_request_bytes->low) {}

  std::vector<Entry> Print() && {
    if (dialect_ >= Dialect::kPyTorch1_0) {
      PyTorch();
    } else if (dialect_ >= Dialect::kOnnxRuntime) {
      OnnxRuntime();
    } else {
      TensorFlow();
    }
    return std::move(entries_);
  }

 private:
  template <typename... Parts>
  void Log(char severity, const Parts&... parts) {
    entries_.push_back({severity, absl::StrCat(parts...)});
  }

  template <typename... Parts>
  void Raise(const Parts&... parts) {
    Log(0, "Traceback (most recent call last):");
    Log(0, "  File \"train.py\", line 63, in <module>");
    Log(0, "    run_epoch(net, batches)");
    Log(0, parts...);
  }

  uint64_t pool() const { return in_use_ + free_; }

  void TensorFlow() {
    if (dialect_ != Dialect::kJaxErrorOnly) {
      Header();
      if (dialect_ != Dialect::kJax) Dump();
      Log('W', std::string(61, '*'), "xx____", std::string(33, '*'));
    }
    if (dialect_ == Dialect::kTensorFlow0) {
      Log('W', "Ran out of memory trying to allocate ",
          TensorFlowSize(request_), ".  See logs for memory state.");
    }
    if (dialect_ >= Dialect::kNewestXla) {
      const std::string error = absl::StrCat(
          "RESOURCE_EXHAUSTED: Out of memory while trying to allocate ",
          dialect_ == Dialect::kNewestXla
              ? TensorFlowSize(request_)
              : absl::StrCat(request_ - 72, " bytes"),
          ".");
      Log('E', "Execution of replica 0 failed: ", error);
      Raise("jaxlib.xla_extension.XlaRuntimeError: ", error);
      return;
    }
    const std::string error = absl::StrCat(
        "OOM when allocating tensor with shape[", request_ / 256, ",64]",
        dialect_ <= Dialect::kTensorFlow1_2
            ? ""
            : " and type float on /job:localhost/replica:0/task:0/device:GPU:0 "
              "by allocator GPU_0_bfc");
    Log('W', "Resource exhausted: ", error);
    Raise("tensorflow.python.framework.errors_impl.ResourceExhaustedError: ",
          error);
  }

  void Header() {
    if (dialect_ == Dialect::kTensorFlow0) return;
    std::string text = absl::StrCat(
        "Allocator (GPU_0_bfc) ran out of memory trying to allocate ",
        TensorFlowSize(request_));
    if (dialect_ >= Dialect::kTensorFlow1_14) {
      absl::StrAppend(&text, " (rounded to ", request_, ")");
    }
    if (dialect_ <= Dialect::kTensorFlow1_14) {
      Log('W', text, ".  Current allocation summary follows.");
      return;
    }
    if (dialect_ == Dialect::kNewestXla) text += " from the lower end ";
    if (dialect_ == Dialect::kJax) {
      Log('W', text, "requested by op ");
      return;
    }
    Log('W', text, "requested by op ", state_.failed_op_name,
        "\nIf the cause is memory fragmentation maybe the environment variable "
        "'TF_GPU_ALLOCATOR=cuda_malloc_async' will improve the situation. "
        "\nCurrent allocation summary follows.");
    Log('I', "BFCAllocator dump for GPU_0_bfc");
  }

  void Dump() {
    for (int bin = 0; bin < kBinCount; ++bin) Bin(bin);
    Log('I', "Bin for ", TensorFlowSize(request_), " was ",
        TensorFlowSize(uint64_t{256} << BinOf(request_)), ", Chunk State: ");
    Log('I',
        "  Size: 1.94GiB | Requested Size: 0B | in_use: 0 | bin_num: 20, prev: "
        "  Size: 1.40GiB | Requested Size: 1.40GiB | in_use: 1 | bin_num: -1");
    List();
    std::map<uint64_t, uint64_t> sizes;
    for (const Chunk& chunk : state_.chunks) {
      if (chunk.in_use) ++sizes[chunk.size];
    }
    Log('I', "     Summary of in-use Chunks by size: ");
    for (const auto& [size, count] : sizes) {
      Log('I', count, " Chunks of size ", size, " totalling ",
          TensorFlowSize(count * size));
    }
    Log('I', "Sum Total of in-use chunks: ", TensorFlowSize(in_use_));
    Totals();
  }

  bool IsCentralGap(const Chunk& chunk) const {
    return dialect_ == Dialect::kNewestXla && !chunk.in_use &&
           &chunk == &state_.chunks.back();
  }

  void Bin(int bin) {
    const bool early = dialect_ == Dialect::kTensorFlow0;
    uint64_t chunks = 0, used = 0, bytes = 0, in_use = 0, requested = 0;
    for (const Chunk& chunk : state_.chunks) {
      if (chunk.bin() != bin || (early && chunk.in_use)) continue;
      if (IsCentralGap(chunk)) continue;
      ++chunks;
      bytes += chunk.size;
      used += chunk.in_use;
      in_use += chunk.in_use ? chunk.size : 0;
      requested += chunk.requested_size;
    }
    Log('I', "Bin (", uint64_t{256} << bin, "): \tTotal Chunks: ", chunks,
        ", Chunks in use: ", used, early ? " " : ". ", TensorFlowSize(bytes),
        " allocated for chunks. ",
        early ? "0B client-requested for chunks. " : "", TensorFlowSize(in_use),
        " in use in bin. ", TensorFlowSize(requested),
        " client-requested in use in bin.");
  }

  void List() {
    std::vector<const Chunk*> chunks;
    chunks.reserve(state_.chunks.size());
    for (const Chunk& chunk : state_.chunks) chunks.push_back(&chunk);
    if (dialect_ == Dialect::kTensorFlow0) {
      std::ranges::stable_partition(chunks, &Chunk::in_use);
    }
    for (const Chunk* chunk : chunks) {
      for (const Region& region : state_.regions) {
        if (region.address == chunk->address &&
            dialect_ >= Dialect::kTensorFlow1_14) {
          Log('I', "Next region of size ", region.size);
        }
      }
      Log('I', ChunkLine(*chunk));
    }
  }

  std::string ChunkLine(const Chunk& chunk) const {
    if (dialect_ == Dialect::kTensorFlow0) {
      return absl::StrFormat("%s at %#x of size %d",
                             chunk.in_use ? "Chunk" : "Free", chunk.address,
                             chunk.size);
    }
    if (dialect_ == Dialect::kTensorFlow1_2) {
      return absl::StrFormat("%s at %016X of size %d",
                             chunk.in_use ? "Chunk" : "Free ", chunk.address,
                             chunk.size);
    }
    const char* use = chunk.in_use ? "InUse" : "Free ";
    const uint64_t next = &chunk == &state_.chunks.back()
                              ? kAnything.high
                              : &chunk - state_.chunks.data();
    if (dialect_ == Dialect::kTensorFlow1_14) {
      return absl::StrFormat("%s at %#x next %d of size %d", use, chunk.address,
                             next, chunk.size);
    }
    const std::string& name = state_.names[chunk.op_name];
    std::string details;
    if (dialect_ == Dialect::kMemoryDebug) {
      details = absl::StrCat(" by op ", chunk.in_use ? name : "UNUSED",
                             " action_count 7 step 3");
    } else if (dialect_ == Dialect::kNewestXla) {
      details =
          absl::StrCat(" tag ", IsCentralGap(chunk) ? "central_gap" : "lower",
                       chunk.in_use ? " allocation_annotation " : "", name);
    }
    return absl::StrFormat("%s at %x of size %d%s next %d", use, chunk.address,
                           chunk.size, details, next);
  }

  void Totals() {
    const bool rounded = dialect_ == Dialect::kNewestXla;
    if (rounded) {
      Log('I', "Allocator memory summary: rounded request ",
          TensorFlowSize(request_), ", total free in pool ",
          TensorFlowSize(free_),
          ", largest free chunk usable by lower end 0B, unallocated bytes ",
          TensorFlowSize(limit_ - pool()), ", pool size ",
          TensorFlowSize(pool()), ", pool limit ", TensorFlowSize(limit_));
    } else if (dialect_ >= Dialect::kTensorFlow1_14) {
      Log('I',
          dialect_ == Dialect::kTensorFlow2 ? "Total bytes in pool: "
                                            : "total_region_allocated_bytes_: ",
          pool(), " memory_limit_: ", limit_,
          " available bytes: ", limit_ - pool(),
          " curr_region_allocation_bytes_: 8589934592");
    }
    std::string text = "Stats: ";
    for (const auto& [name, value] : {std::pair("Limit:", limit_),
                                      {"InUse:", in_use_},
                                      {"MaxInUse:", pool()},
                                      {"MaxAllocSize:", in_use_}}) {
      absl::StrAppendFormat(
          &text, "\n%-18s%20s", name,
          rounded ? TensorFlowSize(value) : absl::StrCat(value));
    }
    Log('I', text, "\n");
  }

  void OnnxRuntime() {
    const char* place = "onnxruntime:Default, bfc_arena.cc:347 Extend] ";
    if (dialect_ == Dialect::kOnnxRuntimeVerbose) {
      for (const auto& [name, limit, bytes] :
           {std::tuple("Cuda", limit_, pool()), {"Cpu", kAnything.high, 512}}) {
        Log('I', "[I:", place, "Creating BFCArena for ", name,
            " with following configs: initial_chunk_size_bytes: 1048576 memory "
            "limit: ",
            limit, " arena_extend_strategy: 0");
        Log('I', "[I:", place, "Extending BFCArena for ", name,
            ". bin_num:0 (requested) num_bytes: 4 (actual) rounded_bytes:256");
        Log('I', "[I:", place, "Total allocated bytes: ", bytes);
      }
      Log('I', "[I:", place,
          "Extending BFCArena for Cuda. bin_num:20 (requested) num_bytes: ",
          request_, " (actual) rounded_bytes:", request_);
    }
    const uint64_t room = limit_ - pool();
    const std::string error = absl::StrCat(
        "Non-zero status code returned while running Conv node. Name:'",
        state_.failed_op_name,
        "' Status Message: /onnxruntime_src/onnxruntime/core/framework/"
        "bfc_arena.cc:376 void* onnxruntime::BFCArena::AllocateRawInternal("
        "size_t, bool) ",
        room < request_
            ? absl::StrCat("Available memory of ", room,
                           " is smaller than requested bytes of ")
            : "Failed to allocate memory for requested buffer of size ",
        request_);
    Log('E', "[E:onnxruntime:, sequential_executor.cc:516 ExecuteKernel] ",
        error);
    Raise(
        "onnxruntime.capi.onnxruntime_pybind11_state.RuntimeException: "
        "[ONNXRuntimeError] : 6 : RUNTIME_EXCEPTION : ",
        error);
  }

  void PyTorch() {
    const std::string start = absl::StrCat(
        "CUDA out of memory. Tried to allocate ", PyTorchSize(request_));
    if (dialect_ == Dialect::kPyTorch2) {
      Raise("torch.OutOfMemoryError: ", start,
            ". GPU 0 has a total capacity of 79.15 GiB of which 1.41 GiB is "
            "free. Process 60418 has 25.53 GiB memory in use. ",
            PyTorchSize(limit_), " allowed; Of the allocated memory ",
            PyTorchSize(in_use_), " is allocated by PyTorch, and ",
            PyTorchSize(free_),
            " is reserved by PyTorch but unallocated. If reserved but "
            "unallocated memory is large try setting max_split_size_mb.");
      return;
    }
    Raise("RuntimeError: ", start, " (GPU 0; ", PyTorchSize(limit_),
          " total capacity; ", PyTorchSize(in_use_),
          " already allocated; 0 bytes free; ",
          dialect_ == Dialect::kPyTorch1_0
              ? PyTorchSize(free_) + " cached)"
              : PyTorchSize(pool()) + " reserved in total by PyTorch)");
  }

  const State& state_;
  const Dialect dialect_;
  const uint64_t in_use_;
  const uint64_t free_;
  const uint64_t limit_;
  const uint64_t request_;
  std::vector<Entry> entries_;
};

}  // namespace

State RandomFailure(std::mt19937_64& random) {
  const auto random_size = [&](int most_bits) {
    return 256 * (1 + random() % (uint64_t{2} << random() % (most_bits - 8)));
  };
  State state{.allocator_name = "GPU_0_bfc", .complete = true};
  state.names = {"", "net/mix/Conv2D", "gradient_tape/next_layer/MatMul_1"};
  state.failed_op_name = state.names[1 + random() % 2];
  uint64_t address = 0x7f0b86000000;
  uint64_t pool = 0;
  uint64_t largest_free = 0;
  for (uint64_t regions = 1 + random() % 3; regions > 0; --regions) {
    Region& region = state.regions.emplace_back(Region{address, 0});
    bool after_hole = true;
    for (uint64_t chunks = 2 + random() % 7; chunks > 0; --chunks) {
      Chunk chunk{.address = address, .size = random_size(31)};
      chunk.in_use = after_hole || random() % 3 != 0;
      after_hole = !chunk.in_use;
      if (chunk.in_use) {
        chunk.requested_size = chunk.size - random() % (chunk.size / 2);
        chunk.op_name = 1 + random() % 2;
      } else {
        largest_free = std::max(largest_free, chunk.size);
      }
      state.chunks.push_back(chunk);
      address += chunk.size;
      region.size += chunk.size;
    }
    pool += region.size;
    address += 1 << 20;
  }
  state.stated.limit_bytes =
      ByteRange::Exactly(pool + 4096 + random() % 2 * random_size(33));
  state.stated.failed_request_bytes =
      ByteRange::Exactly(largest_free + (1 << 20) + random_size(32));
  return state;
}

std::vector<Entry> Print(const State& failure, Dialect dialect) {
  return Printer(failure, dialect).Print();
}

}  // namespace bfc::testing
