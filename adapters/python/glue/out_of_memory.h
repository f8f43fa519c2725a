// The exception for a request that bfc could not meet. Libraries that retry
// with a smaller batch go by its first words, and `bfc analyze` by its figures.
#ifndef BFC_GLUE_OUT_OF_MEMORY_H_
#define BFC_GLUE_OUT_OF_MEMORY_H_

#include <bfc/bfc.h>
#include <c10/util/Exception.h>
#include <c10/util/StringUtil.h>

#include <cstddef>
#include <iomanip>
#include <sstream>
#include <string>
#include <string_view>

namespace bfc::glue {

inline std::string LastError() {
  const char* message = "";
  bfc_last_error(&message);
  return message;
}

inline void Check(bool succeeded) {
  TORCH_CHECK(succeeded, "bfc: ", LastError());
}

inline bfc_stats StatsOf(bfc_allocator* allocator) {
  bfc_stats stats = {.struct_size = sizeof(bfc_stats)};
  Check(bfc_get_stats(allocator, &stats) == BFC_OK);
  return stats;
}

inline size_t RoundUp(size_t bytes, size_t unit) {
  return bytes > SIZE_MAX - unit ? bytes : (bytes + unit - 1) / unit * unit;
}

// As PyTorch's own message has it.
inline std::string FormatSize(size_t bytes) {
  if (bytes <= 1024) return c10::str(bytes, " bytes");
  const int unit = bytes <= (1 << 20) ? 0 : bytes <= (1 << 30) ? 1 : 2;
  std::ostringstream text;
  text << std::fixed << std::setprecision(2)
       << static_cast<double>(bytes) / (1 << 10 * (unit + 1)) << ' '
       << "KMG"[unit] << "iB";
  return text.str();
}

inline std::string Figures(bfc_allocator* allocator, size_t request) {
  const bfc_stats stats = StatsOf(allocator);
  return c10::str("in bytes: request=", request, " in_use=", stats.bytes_in_use,
                  " pool=", stats.pool_bytes,
                  " largest_free=", stats.largest_free_bytes,
                  " limit=", stats.limit_bytes, " page=", stats.page_size);
}

inline std::string CudaMessage(size_t request, int device,
                               const std::string& error,
                               const std::string& figures) {
  return c10::str("CUDA out of memory. Tried to allocate ", FormatSize(request),
                  ". bfc: ", error, " [bfc on GPU ", device, ", ", figures,
                  "]");
}

inline std::string CpuMessage(bfc_allocator* allocator, size_t bytes) {
  constexpr std::string_view kSaidFirst = "out of memory: ";
  std::string error = LastError();
  if (error.starts_with(kSaidFirst)) error.erase(0, kSaidFirst.size());
  return c10::str(
      "bfc: out of memory. DefaultCPUAllocator: can't allocate memory: you "
      "tried to allocate ",
      bytes, " bytes. ", error, " [bfc on the CPU, ",
      Figures(allocator, RoundUp(bytes, 256)), "]");
}

// Any other failure, such as a fault of the driver's, must not look like this
// one, or a loop that retries would swallow it.
inline bool RanOutOfMemory() {
  return bfc_last_error(nullptr) == BFC_OUT_OF_MEMORY;
}

}  // namespace bfc::glue

#endif  // BFC_GLUE_OUT_OF_MEMORY_H_
