#include "dump/formats/perfetto.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "dump/formats/parts/output_file.h"
#include "dump/model/history.h"
#include "nlohmann/json.hpp"

namespace bfc {
namespace {

std::string Quoted(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

// Writes events one by one: a JSON tree of a long history would not fit.
class ChromeTraceWriter {
 public:
  ChromeTraceWriter(const History& history, OutputFile file)
      : history_(history),
        file_(std::move(file)),
        is_live_(history.buffers.size()) {
    for (const std::string& name : history.names) {
      names_.push_back(Quoted(name.empty() ? "(unnamed)" : name));
    }
  }

  absl::Status Write() && {
    file_.Write(absl::StrCat(
        R"({"traceEvents":[)", "\n",
        R"({"ph":"M","pid":1,"tid":1,"name":"process_name","args":{"name":)",
        Quoted(history_.allocator_name.value_or("memory")), "}}"));
    const size_t end = history_.events.size();
    for (size_t time = 0; time < end; ++time) WriteEvent(time);
    for (uint32_t buffer = 0; buffer < is_live_.size(); ++buffer) {
      if (is_live_[buffer]) WriteSlice("e", end, buffer, R"("freed":false)");
    }
    if (history_.has_steps) WriteSteps();
    file_.Write("\n]}\n");
    return file_.Commit();
  }

 private:
  template <typename... Fields>
  void Add(std::string_view phase, size_t time, const Fields&... fields) {
    file_.Write(absl::StrCat(",\n", R"({"ph":")", phase,
                             R"(","pid":1,"tid":1,"ts":)", time, ",", fields...,
                             "}"));
  }

  void WriteSlice(std::string_view phase, size_t time, uint32_t buffer,
                  std::string_view arguments) {
    Add(phase, time, R"("cat":"buffer","id2":{"local":"0x)",
        absl::Hex(buffer + uint64_t{1}), R"("},"name":)",
        names_[history_.buffers[buffer].name], R"(,"args":{)", arguments, "}");
  }

  void WriteEvent(size_t time) {
    const Event& event = history_.events[time];
    const uint64_t bytes = history_.buffers[event.buffer].bytes;
    const bool is_free = event.kind == Event::Kind::kFree;
    is_live_[event.buffer] = !is_free;
    live_bytes_ = is_free ? live_bytes_ - bytes : live_bytes_ + bytes;
    WriteSlice(is_free ? "e" : "b", time, event.buffer,
               is_free ? "" : absl::StrCat(R"("bytes":)", bytes));
    Add("C", time, R"("name":"live","args":{"bytes":)", live_bytes_, "}");
    if (event.kind == Event::Kind::kLiveAtStart) return;
    Add("i", time, R"("s":"t","name":"[memory]","args":{"Addr":)",
        event.buffer + uint64_t{1}, R"(,"Bytes":)", is_free ? "-" : "", bytes,
        "}");
  }

  void WriteSteps() {
    const std::vector<Event>& events = history_.events;
    for (size_t begin = 0, end = 1; end <= events.size(); ++end) {
      if (end < events.size() && events[end].step == events[begin].step)
        continue;
      Add("X", begin, R"("cat":"step","name":"step )", events[begin].step,
          R"(","dur":)", end - begin);
      begin = end;
    }
  }

  const History& history_;
  OutputFile file_;
  std::vector<std::string> names_;  // Quoted.
  std::vector<bool> is_live_;
  uint64_t live_bytes_ = 0;
};

}  // namespace

absl::Status WriteChromeTrace(const History& history, const std::string& path) {
  absl::StatusOr<OutputFile> file = OutputFile::Create(path);
  if (!file.ok()) return file.status();
  return ChromeTraceWriter(history, *std::move(file)).Write();
}

}  // namespace bfc
