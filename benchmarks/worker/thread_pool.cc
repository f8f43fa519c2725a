#include "benchmarks/worker/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <random>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "bfc/bfc.h"
#include "timing/callers.h"
#include "timing/script.h"

namespace bfc::internal {
namespace {

using std::chrono_literals::operator""ms;

constexpr int kWorkers = 7;
constexpr int kAtOnce = 2;

class Server {
 public:
  explicit Server(bool write) : write_(write) {}

  void Work(auto caller, int worker, int requests) {
    std::mt19937 random(worker);
    for (int request = 0; request < requests; ++request) {
      Enter();
      Serve(caller, random);
      Leave();
      std::this_thread::sleep_for(3ms);
    }
  }

  Service service() const { return {peak_live_bytes_, failed_calls_}; }

 private:
  // First come, first served, so that every worker gets its share.
  void Enter() {
    std::unique_lock lock(mutex_);
    const int ticket = arrived_++;
    room_.wait(lock, [&] { return ticket < left_ + kAtOnce; });
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    ++left_;
    room_.notify_all();
  }

  void Serve(auto& caller, std::mt19937& random) {
    const auto allocate = [&](uint64_t bytes) {
      void* const pointer = caller.Allocate({.bytes = bytes});
      if (pointer == nullptr) ++failed_calls_;
      return static_cast<char*>(pointer);
    };
    const auto deallocate = [&](void* pointer) {
      if (caller.Deallocate(0, pointer) != BFC_OK) ++failed_calls_;
    };
    std::vector<std::pair<char*, int64_t>> buffers;
    for (int i = 0; i < 40; ++i) {
      for (int small = 0; small < 50; ++small) deallocate(allocate(1000));
      const auto bytes = static_cast<int64_t>(1 + (random() % 7500)) * 1024;
      char* const buffer = allocate(bytes);
      if (buffer == nullptr) continue;
      Count(bytes);
      for (int64_t at = 0; write_ && at < bytes; at += 4096) buffer[at] = 1;
      buffers.emplace_back(buffer, bytes);
    }
    std::this_thread::sleep_for(1ms);
    for (const auto& [buffer, bytes] : buffers) {
      Count(-bytes);
      deallocate(buffer);
    }
  }

  void Count(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    live_bytes_ += bytes;
    peak_live_bytes_ = std::max(peak_live_bytes_, live_bytes_);
  }

  const bool write_;
  std::atomic<uint64_t> failed_calls_ = 0;
  std::mutex mutex_;  // For all below.
  std::condition_variable room_;
  int arrived_ = 0;
  int left_ = 0;
  uint64_t live_bytes_ = 0;
  uint64_t peak_live_bytes_ = 0;
};

}  // namespace

Service ServeRequests(const Caller& caller, int requests_each, bool write) {
  Server server(write);
  std::vector<std::jthread> workers;
  workers.reserve(kWorkers);
  for (int worker = 0; worker < kWorkers; ++worker) {
    workers.emplace_back([&, worker] {
      std::visit([&](auto own) { server.Work(own, worker, requests_each); },
                 caller);
    });
  }
  workers.clear();
  return server.service();
}

}  // namespace bfc::internal
