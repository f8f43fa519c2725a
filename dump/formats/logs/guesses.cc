#include "dump/formats/logs/guesses.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/passage.h"
#include "dump/formats/logs/traceback.h"
#include "dump/model/tags.h"
#include "re2/re2.h"
#include "re2/set.h"

namespace bfc::internal::logs {
namespace {

enum class Evidence : uint8_t {
  kWords,  // The line speaks of memory, as a tip or a warning may.
  kError,  // Only an error is worded so.
  kKill,   // The same, but any traceback is that of a bystander.
};

struct Guess {
  const char* pattern = nullptr;
  Evidence evidence = Evidence::kWords;
  Platform platform = Platform::kUnknown;
  std::string_view tags;
  std::string_view meaning;
};

#define BFC_NO_MEMORY                                                      \
  R"(((?i:out.?of.?(device.?|gpu.?|video.?)?(memory|vram)|)"               \
  R"((not enough|insufficient|no more|ran out of)\s(\w+\s){0,3})"          \
  R"((memory|v?ram\b)|)"                                                   \
  R"((failed to|unable to|cannot|can't|could not|couldn't) alloc(ate)?\s)" \
  R"(.*(memory|buffer|bytes|tensor|\d ?[KMG]i?B)|)"                        \
  R"((memory|buffer).allocation.(of \d+ bytes )?(has )?(fail|error)|)"     \
  R"(memory (is )?exhausted|memory limit (was )?(exceeded|reached))|)"     \
  R"(\bOOM\b|(显存|内存)(不足|溢出)))"
#define BFC_DEVICE \
  R"((?i:cuda|cudnn|gpu|nccl|\bhip|rocm|vram|video|vulkan|\b[nx]pu|device))"

// The first row that any line matches is the guess.
constexpr auto kGuesses = std::to_array<Guess>({
    {R"(JavaScript heap out of memory|OutOfMemoryError: (Java heap|GC over))",
     Evidence::kError, Platform::kHost, "runtime_heap",
     "The language's runtime reached the limit of its own heap. The machine "
     "may have had RAM to spare, and the GPU is not the cause."},
    {R"((?i:out.?of.?(device.?|gpu.?|video.?)memory|out of vram)|)"
     R"(CL_MEM_OBJECT_ALLOCATION_FAILURE|显存(不足|溢出)|)"
     R"((?i:(not enough|insufficient) (\w+ )?(vram|(gpu|device|video) mem)))"
     "|" BFC_DEVICE ".*" BFC_NO_MEMORY "|" BFC_NO_MEMORY ".{0,30}" BFC_DEVICE,
     Evidence::kWords, Platform::kUnknown, "no_figures",
     "The GPU's memory ran out, almost certainly. The text has no figures "
     "that bfc knows, so it cannot tell whether this job filled it."},
    {R"(\bMemoryError\b(:|\s*$)|ArrowMemoryError|std::bad_alloc|bad allocation|)"
     R"(Cannot allocate memory|\bENOMEM\b|memory allocation of \d+ bytes fail|)"
     R"((?i:out.?of.?host.?memory)|-4:Insufficient memory|内存(不足|溢出)|)"
     R"(runtime: out of memory|Not enough memory resources)",
     Evidence::kWords, Platform::kHost, "ram",
     "The machine's RAM ran out, most likely, not a GPU's memory: the system "
     "refused an allocation. The text does not say what had filled it."},
    {R"(using all available RAM|tried to allocate more memory than is avail|)"
     R"(Exceeded (job|step) memory limit|task \d+: Out Of Memory|TERM_MEMLIMIT|)"
     R"(\bOUT_OF_ME(MORY\s+0:|\+)|low on resource: memory)",
     Evidence::kKill, Platform::kHost, "killed",
     "The job was stopped because it took all the RAM that it may use. No "
     "allocation failed, and the GPU is not the cause."},
    {R"(The actor died unexpectedly|Worker exit type: SYSTEM_ERROR|)"
     R"(worker died (unexpectedly|or was killed)|WorkerCrashedError)",
     Evidence::kKill, Platform::kHost, "killed unsure ray_worker",
     "A Ray worker died without a message. Most likely the node's RAM ran out "
     "and Linux killed it, but a crash looks the same."},
    {R"((^|[\]:] +|\d +)Killed(: 9)?(\s*$|\s\s|\s+(python|torchrun|\./))|)"
     R"(^killed\s*$|sh: killed |signal: killed|Signal 9 \(SIGKILL\)|Signals\.SIGKILL|)"
     R"(SIGKILL\(-9\)|(with|by|on) signal:? (SIGKILL|9\b)|was sent SIGKILL|)"
     R"((?i:(exit|exited with|return) ?(code|status)) *[:=]? *\(?(-9|137)\b|)"
     R"(Exited \(137\))",
     Evidence::kKill, Platform::kHost, "killed unsure",
     "The process was killed from outside (signal 9), most likely by the "
     "system because the RAM of the machine or its container ran out. A full "
     "GPU raises an error instead."},
    {R"(exitcode *: *-7\b|Signal 7 \(SIGBUS\)|Bus error \(core dumped\))",
     Evidence::kKill, Platform::kHost, "shared_memory",
     "The process died of a bus error. In a container that usually means that "
     "shared memory (/dev/shm) is full; `df -h /dev/shm` during a run tells."},
    {R"(NVML_SUCCESS == r INTERNAL ASSERT FAILED.*CUDACachingAllocator)",
     Evidence::kError, Platform::kNvidia, "no_figures",
     "The GPU's memory ran out, almost certainly: PyTorch fails so while it "
     "words that error, on a MIG slice or a Jetson, where it may not list the "
     "processes."},
    {R"(Blas (x?S?GEMM\w*|xGEMV) launch failed|DNN library initialization fa|)"
     R"(Failed to get convolution algorithm|No algorithm worked!)",
     Evidence::kError, Platform::kNvidia, "library_start",
     "cuBLAS or cuDNN could not run. Most often no memory was left for it "
     "outside the framework's pool; otherwise their versions do not match."},
    {R"(Unable to find a valid cuDNN algorithm|)"
     R"(CUBLAS_STATUS_NOT_INITIALIZED when calling .?cublasCreate)",
     Evidence::kError, Platform::kNvidia, "no_figures unsure",
     "cuDNN or cuBLAS could not run. Most often the GPU was too full for its "
     "workspace; otherwise an earlier kernel failed, or versions do not "
     "match."},
    {BFC_NO_MEMORY, Evidence::kWords, Platform::kUnknown,
     "no_figures which_memory",
     "Memory ran out, most likely. The text has no figures that bfc knows, "
     "and does not say whether it was a GPU's or the machine's RAM."},
    {R"([Kk]ernel (appears to have|has) died|Kernel died|[Kk]ernel crashed|)"
     R"(BrokenProcessPool: |TerminatedWorkerError: |)"
     R"(subprocesses has abruptly died|DataLoader worker .* exited unexpectedly)",
     Evidence::kKill, Platform::kHost, "killed unsure",
     "A process died without a message. Most likely the machine's RAM ran out, "
     "but this is a guess: a crash looks the same."},
});

#undef BFC_NO_MEMORY
#undef BFC_DEVICE

constexpr const char* kOnPurpose =
    R"(DUE TO (TIME LIMIT|PREEMPTION)|KeyboardInterrupt|\bkill -(9|KILL)|)"
    R"(forcefully exiting via|Segmentation fault|SIGSEGV\)|bootstrapping phase)";

// Tips, source code and settings speak of memory too.
constexpr LazyRE2 kHedged = {
    R"((?i:\b(if|in case|avoid\w*|prevent\w*|may|might|can cause|tips?|)"
    R"(except|raise|catch|without|no|0|how to|fix\w*|handl\w+|retry\w*)\b)"
    R"(.{0,80}(memory|oom|ram\b|bad_alloc))|\b(def|import|class) |)"
    R"(\b(PASSED|passed|ok)\s*$)",
    RE2::Latin1};
constexpr LazyRE2 kRaised = {
    R"(\w(Error|Exception)(:|\s*$)|what\(\):|\b(panic|FATAL|[Ff]atal)\b|)"
    R"(\b(ERROR|[Ee]rror)[:\]])",
    RE2::Latin1};

const RE2::Set& Patterns() {
  static const RE2::Set* const patterns = [] {
    RE2::Options options(RE2::Latin1);
    options.set_max_mem(64 << 20);
    auto* set = new RE2::Set(options, RE2::UNANCHORED);
    for (const Guess& guess : kGuesses) set->Add(guess.pattern, nullptr);
    set->Add(kOnPurpose, nullptr);
    set->Compile();
    return set;
  }();
  return *patterns;
}

// Whether the words are a tip or code, and not the error's own first sentence.
bool IsHedged(const std::string& line) {
  re2::StringPiece message = line;
  if (!RE2::FindAndConsume(&message, *kRaised)) {
    return RE2::PartialMatch(line, *kHedged);
  }
  return RE2::PartialMatch(line.substr(0, line.size() - message.size()),
                           *kHedged);
}

}  // namespace

void BestGuess::Notice(const Passage& passage, size_t piece, size_t earliest) {
  const std::string& line = passage.pieces()[piece].line->text;
  // Asking only whether any matches is much the faster.
  if (!Patterns().Match(line, nullptr)) return;
  std::vector<int> rows;
  Patterns().Match(line, &rows);
  const auto row = static_cast<size_t>(std::ranges::min(rows));
  if (row == kGuesses.size()) {
    stopped_on_purpose_ = true;
    return;
  }
  const Guess& guess = kGuesses[row];
  const bool is_error =
      guess.evidence != Evidence::kWords || RE2::PartialMatch(line, *kRaised);
  if ((best_ &&
       std::pair(!best_->is_error, best_->row) <= std::pair(!is_error, row)) ||
      (guess.evidence == Evidence::kWords && IsHedged(line))) {
    return;
  }
  State state;
  state.stated.failed_request_bytes = ByteRange{1, kAnything.high};
  state.circumstances.platform = guess.platform;
  state.circumstances.meaning = guess.meaning;
  AddTags(guess.tags, state.circumstances);
  if (guess.evidence != Evidence::kKill) {
    const size_t at = passage.pieces()[piece].begin;
    ReadTraceback(passage, earliest, at, state);
    ReadLaterTraceback(passage, at, passage.text().size(), state);
  }
  best_ = Candidate{row, is_error, std::move(state)};
}

std::optional<State> BestGuess::Failure(bool ended_badly) const {
  if (!best_ || !(best_->is_error || ended_badly)) return std::nullopt;
  const bool is_unsure = kGuesses[best_->row].tags.starts_with("killed unsure");
  if (is_unsure && stopped_on_purpose_) return std::nullopt;
  return best_->state;
}

}  // namespace bfc::internal::logs
