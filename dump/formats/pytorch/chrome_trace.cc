#include "dump/formats/pytorch/chrome_trace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <istream>
#include <streambuf>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "dump/formats/parts/limits.h"
#include "nlohmann/json.hpp"

namespace bfc {
namespace {

using IntegerField = std::optional<int64_t> ChromeRecord::*;
using Binding = std::pair<std::string_view, IntegerField>;

constexpr std::array<Binding, 4> kRecordFields = {{
    {"pid", &ChromeRecord::process},
    {"tid", &ChromeRecord::thread},
    {"id", &ChromeRecord::id},
    {"totalGlobalMem", &ChromeRecord::capacity},
}};
constexpr std::array<Binding, 6> kArgumentFields = {{
    {"Bytes", &ChromeRecord::bytes},
    {"Addr", &ChromeRecord::address},
    {"Device Type", &ChromeRecord::device_type},
    {"Device Id", &ChromeRecord::device_id},
    {"Total Allocated", &ChromeRecord::total_allocated},
    {"Total Reserved", &ChromeRecord::total_reserved},
}};

// Is both the JSON parser's input and its SAX handler, so that it can bound the
// text between two keys, all of which the parser may hold.
class Parser : public std::streambuf {
 public:
  Parser(Input& input,
         absl::FunctionRef<absl::Status(const ChromeRecord&)> visit)
      : input_(input), visit_(visit) {}

  absl::StatusOr<ChromeTraceEnd> Run() {
    std::istream stream(this);
    const bool whole = nlohmann::json::sax_parse(stream, this);
    if (!status_.ok()) return status_;
    return whole ? ChromeTraceEnd::kWhole : ChromeTraceEnd::kCut;
  }

  bool null() { return true; }
  bool boolean(bool /*value*/) { return true; }
  bool binary(nlohmann::json::binary_t& /*value*/) { return true; }
  bool number_integer(int64_t value) { return Number(value, value); }
  bool number_unsigned(uint64_t value) { return Number(value, value); }
  // Tools that rewrite a trace may spell 4096 as 4096.0.
  bool number_float(double value, const std::string& /*text*/) {
    const bool exact = std::abs(value) <= 0x1p53 && value == std::trunc(value);
    return Number(value, exact ? std::optional<int64_t>(value) : std::nullopt);
  }

  bool string(std::string& value) {
    if (depth_ == record_depth_ && key_ == "name") record_.name = value;
    if (depth_ == record_depth_ && key_ == "cat") record_.category = value;
    if (int64_t number = 0; absl::SimpleAtoi(value, &number)) {
      return number_integer(number);
    }
    if (key_ == "pid" || key_ == "tid") {
      return number_unsigned(std::hash<std::string>()(value));
    }
    if (double number = 0;
        absl::SimpleAtod(value, &number) && std::isfinite(number)) {
      return number_float(number, value);
    }
    return true;
  }

  bool key(std::string& value) {
    key_ = value;
    bytes_since_key_ = 0;
    return true;
  }

  bool start_array(size_t /*size*/) {
    if (depth_ == 0 || (depth_ == 1 && (key_ == "traceEvents" ||
                                        key_ == "deviceProperties"))) {
      record_depth_ = depth_ + 2;
    }
    return Descend();
  }
  bool end_array() {
    if (--depth_ + 2 == record_depth_) record_depth_ = kOutside;
    return true;
  }

  bool start_object(size_t /*size*/) {
    if (depth_ + 1 == record_depth_) record_ = {};
    if (depth_ == record_depth_) in_arguments_ = key_ == "args";
    return Descend();
  }
  bool end_object() {
    if (depth_ == record_depth_ + 1) in_arguments_ = false;
    if (depth_-- == record_depth_) status_.Update(visit_(record_));
    return status_.ok();
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) {
    if (ended_) return false;
    // The text is "[CODE] WHERE AND WHAT; last read: ANY LENGTH".
    std::string_view what = error.what();
    what.remove_prefix(what.find(' ') + 1);
    what = what.substr(0, std::min<size_t>(what.find("; last read"), 200));
    status_.Update(
        input_.Error(absl::StrCat("this JSON trace is damaged: ", what)));
    return false;
  }

 private:
  static constexpr int kOutside = -2;

  int_type underflow() override {
    if (bytes_since_key_ > kStringLimit.most) {
      status_.Update(kStringLimit.Exceeded());
      return traits_type::eof();
    }
    block_ = input_.TakeSome();
    bytes_since_key_ += block_.size();
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    ended_ = block_.empty();
    return ended_ ? traits_type::eof() : traits_type::to_int_type(block_[0]);
  }

  bool Descend() {
    if (std::cmp_greater(++depth_, kNestingLimit.most)) {
      status_.Update(kNestingLimit.Exceeded());
    }
    return status_.ok();
  }

  bool Number(double value, std::optional<int64_t> integer) {
    const auto bind = [&](const auto& fields) {
      const auto field = std::ranges::find(fields, key_, &Binding::first);
      if (field != fields.end()) record_.*(field->second) = integer;
    };
    if (depth_ == record_depth_) {
      if (key_ == "ts") record_.time = value;
      if (key_ == "dur") record_.duration = value;
      bind(kRecordFields);
    } else if (depth_ == record_depth_ + 1 && in_arguments_) {
      bind(kArgumentFields);
    }
    return true;
  }

  Input& input_;
  const absl::FunctionRef<absl::Status(const ChromeRecord&)> visit_;
  absl::Status status_;
  std::string block_;
  bool ended_ = false;
  uint64_t bytes_since_key_ = 0;

  int depth_ = 0;
  int record_depth_ = kOutside;  // The depth inside a record's braces.
  bool in_arguments_ = false;
  std::string key_;
  ChromeRecord record_;
};

}  // namespace

absl::StatusOr<ChromeTraceEnd> ParseChromeTrace(
    Input& input, absl::FunctionRef<absl::Status(const ChromeRecord&)> visit) {
  return Parser(input, visit).Run();
}

}  // namespace bfc
