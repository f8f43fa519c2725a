// Makes ONNX Runtime take its CPU memory from bfc. Header-only, so that it is
// compiled against the user's own ONNX Runtime.
#ifndef BFC_ONNXRUNTIME_HPP_
#define BFC_ONNXRUNTIME_HPP_

#include <onnxruntime_cxx_api.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <string>
#include <utility>

#include "bfc/bfc.hpp"

namespace bfc::c {

// Registered with `env` for as long as it exists. It must die before `env`, and
// after the sessions that use it and the values that they returned.
class OnnxRuntimeAllocator final : public OrtAllocator {
 public:
  // Throws Ort::Exception if there is one already, and
  // std::invalid_argument if the CPU cannot reach the memory.
  OnnxRuntimeAllocator(Ort::Env& env, Allocator allocator)
      : OrtAllocator{},
        env_(env),
        allocator_(std::move(allocator)),
        // ONNX Runtime keeps OrtArenaAllocator for its own arena.
        info_(
            Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault)) {
    internal::RequireHostAccessible(allocator_.host_accessible());
    version = ORT_API_VERSION;
    // Throws, as ONNX Runtime's own allocators do: its kernels do not check for
    // null, and Run() turns the exception into its error.
    Alloc = [](OrtAllocator* self, size_t bytes) {
      return Of(self).allocator_.Allocate(Padded(bytes));
    };
    Free = [](OrtAllocator* self, void* pointer) {
      bfc_deallocate(Of(self).allocator_.get(), pointer);
    };
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return Of(self).info_;
    };
#if ORT_API_VERSION >= 23
    GetStats = ReportStats;
#endif
    Register();
  }

  ~OnnxRuntimeAllocator() {
    const Ort::Status ignored(Ort::GetApi().UnregisterAllocator(env_, info_));
    registered_ = false;
  }

  OnnxRuntimeAllocator(const OnnxRuntimeAllocator&) = delete;
  OnnxRuntimeAllocator& operator=(const OnnxRuntimeAllocator&) = delete;

  // Sessions made without this keep ONNX Runtime's own arena.
  static void Enable(Ort::SessionOptions& options) {
    options.AddConfigEntry("session.use_env_allocators", "1");
  }

 private:
  // On Arm its quantized kernels read past a buffer's end, by up to
  // MLAS_SYMM_QGEMM_BUF_OVERRUN, which its own allocator adds too.
  static size_t Padded(size_t bytes) {
#if defined(__aarch64__)
    constexpr size_t kOverrun = 30;
    if (bytes != 0 && bytes + kOverrun > bytes) return bytes + kOverrun;
#endif
    return bytes;
  }

  // A process has one environment. ONNX Runtime 1.24 lets a second registration
  // replace the first, and either destructor would then remove it.
  void Register() {
    if (registered_.exchange(true)) {
      throw Ort::Exception("a bfc allocator is already registered",
                           ORT_INVALID_ARGUMENT);
    }
    OrtStatus* status = Ort::GetApi().RegisterAllocator(env_, this);
    registered_ = status == nullptr;
    Ort::ThrowOnError(status);
  }

  static const OnnxRuntimeAllocator& Of(const OrtAllocator* self) {
    return *static_cast<const OnnxRuntimeAllocator*>(self);
  }

#if ORT_API_VERSION >= 23
  static OrtStatus* ReportStats(const OrtAllocator* self,
                                OrtKeyValuePairs** out) noexcept {
    try {
      const bfc_stats stats = Of(self).allocator_.stats();
      *out = Ort::KeyValuePairs(
                 {{"Limit", std::to_string(stats.limit_bytes)},
                  {"InUse", std::to_string(stats.bytes_in_use)},
                  {"TotalAllocated", std::to_string(stats.pool_bytes)},
                  {"MaxInUse", std::to_string(stats.peak_bytes_in_use)},
                  {"NumAllocs", std::to_string(stats.allocations)},
                  {"MaxAllocSize", std::to_string(stats.largest_alloc_size)}})
                 .release();
      return nullptr;
    } catch (const std::exception& error) {
      return Ort::Status(error).release();
    }
  }
#endif

  static inline std::atomic<bool> registered_ = false;

  OrtEnv* env_;
  Allocator allocator_;
  Ort::MemoryInfo info_;
};

}  // namespace bfc::c

#endif  // BFC_ONNXRUNTIME_HPP_
