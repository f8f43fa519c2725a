// One contestant of the race, in a process of its own so that no allocator's
// heap disturbs another's.
//
// Usage: worker LIBRARY. Reads a command a line, its words between tabs, and
// answers each with a line of numbers, or with "error" and the reason.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <iostream>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "benchmarks/worker/crew.h"
#include "benchmarks/worker/thread_pool.h"
#include "benchmarks/worker/ways.h"
#include "benchmarks/worker/workloads.h"
#include "bfc/bfc.h"
#include "dump/formats/read.h"
#include "dump/model/contents.h"
#include "timing/library.h"
#include "timing/player.h"
#include "timing/script.h"

// Callgrind counts the instructions inside this function, by its name.
extern "C" [[gnu::noipa]] void CountedPass(bfc::internal::Player& player) {
  player.PlayUntil({});
}

namespace bfc::internal {
namespace {

using Answer = absl::StatusOr<std::string>;

absl::StatusOr<Script> MakeScript(const std::string& kind,
                                  const std::string& argument) {
  if (kind == "holes") return Holes(std::stoi(argument));
  if (kind == "fill") return FillAndFree(std::stoi(argument));
  if (kind == "churn") return Churn(std::stoi(argument));
  if (kind == "saved") return SavedScript(argument);
  const absl::StatusOr<Contents> contents = ReadFile(argument);
  if (!contents.ok()) return contents.status();
  Script script;
  if (contents->histories.size() == 1) {
    script = ScriptOf(contents->histories[0]);
  }
  if (script.loop.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(argument, " is not the history of one allocator"));
  }
  return script;
}

Clock::time_point DeadlineIn(const std::string& milliseconds) {
  return Clock::now() + std::chrono::milliseconds(std::stoi(milliseconds));
}

// The calls that the stand-in driver has had, and those of them that wait.
Answer DriverCounts() {
  using Counter = uint64_t (*)();
  const auto calls =
      reinterpret_cast<Counter>(dlsym(RTLD_DEFAULT, "hollow_calls"));
  const auto waits =
      reinterpret_cast<Counter>(dlsym(RTLD_DEFAULT, "hollow_waits"));
  if (calls == nullptr || waits == nullptr) {
    return absl::FailedPreconditionError("the stand-in driver is not loaded");
  }
  return absl::StrCat(calls(), " ", waits());
}

class Worker {
 public:
  explicit Worker(const Library& library) : library_(library) {}

  Answer Obey(const std::vector<std::string>& words) {
    Answer answer = Dispatch(words);
    for (const Player& player : players_) {
      if (!player.status().ok()) return player.status();
    }
    return answer;
  }

 private:
  Answer Dispatch(const std::vector<std::string>& words) {
    const std::string& command = words.at(0);
    if (command == "load") return Load(words.at(1), words.at(2));
    if (command == "save") return SaveScript(script_, words.at(1)), "";
    if (command == "driver") return DriverCounts();
    if (command == "start") {
      return Start(std::stoi(words.at(1)), words.at(2),
                   words.size() > 3 ? words[3] : "plain");
    }
    if (!stage_) return absl::FailedPreconditionError("not started");
    if (command == "round") return Round(DeadlineIn(words.at(1)));
    if (command == "handoff") return Handoff(DeadlineIn(words.at(1)));
    if (command == "turns") return Turns(DeadlineIn(words.at(1)));
    if (command == "record") return Record(DeadlineIn(words.at(1)));
    if (command == "serve") return ThreadPool(std::stoi(words.at(1)));
    if (command == "tail") return Tail();
    if (command == "stats") return Stats();
    if (command == "dump") return Dump(words.at(1));
    if (command == "peak") {
      return absl::StrCat(players_[0].PlayForPeakMemory().value_or(0));
    }
    if (command == "in-step") {
      PlayInStep(*crew_, players_, stage_->script);
    } else if (command == "play") {
      players_[0].Play(
          std::span(stage_->script.loop).first(std::stoi(words.at(1))));
    } else if (command == "count") {
      CountedPass(players_[0]);
    } else {
      return absl::InvalidArgumentError("unknown command " + command);
    }
    return "";
  }

  void Stop() {
    players_.clear();
    stage_.reset();
  }

  // Answers with the steps in the loop and the peak of live bytes.
  Answer Load(const std::string& kind, const std::string& argument) {
    Stop();
    absl::StatusOr<Script> script = MakeScript(kind, argument);
    if (!script.ok()) return script.status();
    script_ = *std::move(script);
    return absl::StrCat(script_.loop.size(), " ", FindLivePeak(script_).bytes);
  }

  Answer Start(int threads, const std::string& options,
               const std::string& way) {
    Stop();
    absl::StatusOr<Stage> stage = SetStage(library_, options, way, script_);
    if (!stage.ok()) return stage.status();
    stage_ = *std::move(stage);
    crew_.emplace(threads);
    for (int i = 0; i < threads; ++i) {
      players_.emplace_back(stage_->instance, stage_->script, stage_->caller);
    }
    return "";
  }

  // Wall time per operation, over all threads.
  Answer Round(Clock::time_point deadline) {
    std::atomic<uint64_t> steps = 0;
    const Clock::time_point start = Clock::now();
    crew_->Run([&](int i) { steps += players_[i].PlayUntil(deadline); });
    return absl::StrCat(NanosSince(start) / steps);
  }

  Answer Handoff(Clock::time_point deadline) {
    const Clock::time_point start = Clock::now();
    const uint64_t operations =
        ProduceAndConsume(*crew_, stage_->instance, deadline);
    if (operations == 0) return absl::InternalError("an operation failed");
    return absl::StrCat(NanosSince(start) / operations);
  }

  Answer Turns(Clock::time_point deadline) {
    const Clock::time_point start = Clock::now();
    const uint64_t steps =
        PlayInTurns(*crew_, players_[0], stage_->script, deadline);
    return absl::StrCat(NanosSince(start) / steps);
  }

  // From the start of a recording until its file is whole, so that work left
  // to another thread or to the end is timed too.
  Answer Record(Clock::time_point deadline) {
    const std::string path = absl::StrCat("/dev/shm/race-", getpid(), ".csv");
    const Clock::time_point start = Clock::now();
    void* const recording =
        library_.start_recording == nullptr
            ? nullptr
            : library_.start_recording(stage_->instance.handle(), path.c_str());
    if (recording == nullptr) return absl::InternalError("cannot record");
    const uint64_t steps = players_[0].PlayUntil(deadline);
    const int code = library_.stop_recording(recording);
    const double nanos = NanosSince(start);
    if (code != BFC_OK || std::remove(path.c_str()) != 0) {
      return absl::InternalError("no trace was written");
    }
    return absl::StrCat(nanos / steps);
  }

  // Answers with the peak of live bytes, and the calls that failed.
  Answer ThreadPool(int requests_each) const {
    const bool write = library_.is_host_accessible != nullptr &&
                       library_.is_host_accessible(stage_->instance.handle());
    const Service service = ServeRequests(stage_->caller, requests_each, write);
    return absl::StrCat(service.peak_live_bytes, " ", service.failed_calls);
  }

  // The 99.9th percentile of single operations, over all threads.
  Answer Tail() {
    std::vector<std::vector<double>> nanos(players_.size());
    crew_->Run([&](int i) { nanos[i] = players_[i].TimeEachStep(); });
    std::vector<double> all;
    for (const std::vector<double>& some : nanos) {
      all.insert(all.end(), some.begin(), some.end());
    }
    return absl::StrCat(Quantile(std::move(all), kTailFraction));
  }

  Answer Stats() const {
    const bfc_stats stats = stage_->instance.Stats().value_or(bfc_stats{});
    return absl::StrCat(std::max(stats.pool_bytes, stats.peak_pool_bytes), " ",
                        stats.page_size, " ", stats.shards);
  }

  Answer Dump(const std::string& path) const {
    const Clock::time_point start = Clock::now();
    if (library_.write_dump == nullptr ||
        library_.write_dump(stage_->instance.handle(), path.c_str()) !=
            BFC_OK) {
      return absl::InternalError("no dump was written");
    }
    return absl::StrCat(NanosSince(start));
  }

  Library library_;
  Script script_;
  std::optional<Stage> stage_;
  std::optional<Crew> crew_;
  std::deque<Player> players_;
};

int Serve(const std::string& library_path) {
  const absl::StatusOr<Library> library = LoadLibrary(library_path);
  if (!library.ok()) {
    std::cerr << library.status().message() << '\n';
    return 2;
  }
  Worker worker(*library);
  for (std::string line; std::getline(std::cin, line);) {
    const Answer answer = worker.Obey(absl::StrSplit(line, '\t'));
    std::cout << (answer.ok()
                      ? *answer
                      : absl::StrCat("error ", answer.status().message()))
              << '\n'
              << std::flush;
  }
  return 0;
}

}  // namespace
}  // namespace bfc::internal

int main(int argc, char** argv) {
  if (argc == 2) return bfc::internal::Serve(argv[1]);
  std::cerr << "This program is run by benchmarks/race.\n";
  return 2;
}
