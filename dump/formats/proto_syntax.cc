#include "dump/formats/proto_syntax.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "dump/formats/parts/limits.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/message.h"
#include "google/protobuf/stubs/common.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/json_util.h"

namespace bfc {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// The low three bits of a field's tag. No message that we read has groups.
enum class WireType : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kDelimited = 2,
  kFixed32 = 5,
};

WireType WireTypeOf(const FieldDescriptor& field) {
  if (field.is_packed()) return WireType::kDelimited;
  switch (field.type()) {
    case FieldDescriptor::TYPE_STRING:
    case FieldDescriptor::TYPE_BYTES:
    case FieldDescriptor::TYPE_MESSAGE:
      return WireType::kDelimited;
    case FieldDescriptor::TYPE_DOUBLE:
    case FieldDescriptor::TYPE_FIXED64:
    case FieldDescriptor::TYPE_SFIXED64:
      return WireType::kFixed64;
    case FieldDescriptor::TYPE_FLOAT:
    case FieldDescriptor::TYPE_FIXED32:
    case FieldDescriptor::TYPE_SFIXED32:
      return WireType::kFixed32;
    default:
      return WireType::kVarint;
  }
}

// Walks binary data along a message type, building nothing, up to the first
// byte that does not fit. None of our types is recursive.
class WireSurvey {
 public:
  WireSurvey(std::string_view bytes, const Descriptor& type)
      : stream_(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()),
        whole_(Walk(type, bytes.size())) {}

  bool whole() const { return whole_; }
  uint64_t position() const { return stream_.CurrentPosition(); }
  uint64_t fields() const { return fields_; }
  uint64_t records() const { return records_; }

 private:
  bool Walk(const Descriptor& type, uint64_t end) {
    while (position() < end) {
      const uint32_t tag = stream_.ReadTag();
      const auto number = static_cast<int>(tag >> 3);
      const auto wire_type = static_cast<WireType>(tag & 7);
      if (number == 0) return false;
      const FieldDescriptor* field = type.FindFieldByNumber(number);
      if (field) {
        if (wire_type != WireTypeOf(*field)) return false;
        ++fields_;
        if (field->is_repeated() && ++records_ > kMessageLimit.most)
          return false;
      }
      if (field && field->message_type()) {
        uint32_t length = 0;
        if (!stream_.ReadVarint32(&length) ||
            !Walk(*field->message_type(), position() + length)) {
          return false;
        }
      } else if (!Skip(wire_type)) {
        return false;
      }
    }
    return position() == end;
  }

  bool Skip(WireType type) {
    uint64_t value = 0;
    int length = 0;
    switch (type) {
      case WireType::kVarint:
        return stream_.ReadVarint64(&value);
      case WireType::kFixed64:
        return stream_.Skip(8);
      case WireType::kDelimited:
        return stream_.ReadVarintSizeAsInt(&length) && stream_.Skip(length);
      case WireType::kFixed32:
        return stream_.Skip(4);
    }
    return false;
  }

  google::protobuf::io::CodedInputStream stream_;
  uint64_t fields_ = 0;
  uint64_t records_ = 0;
  const bool whole_;
};

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

std::string_view SkipSpace(std::string_view text) {
  return absl::StripLeadingAsciiWhitespace(text);
}

std::string_view TakeWord(std::string_view& text) {
  const auto end = std::ranges::find_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; });
  const std::string_view word(text.begin(), end);
  text.remove_prefix(word.size());
  return word;
}

// Skips a Markdown fence, and the word with which DebugString() begins so as to
// break parsers.
std::string_view SkipPreamble(std::string_view text) {
  for (const std::string_view marker : {"```", "goo.gle/"}) {
    text = SkipSpace(text);
    if (absl::ConsumePrefix(&text, marker)) TakeWord(text);
  }
  return SkipSpace(text);
}

// Keeps line numbers as they are.
void BlankWrapping(std::string& text) {
  if (absl::StrContains(text, kNoBreakSpace)) text = WithPlainSpaces(text);
  const size_t preamble = text.size() - SkipPreamble(text).size();
  std::replace_if(text.begin(), text.begin() + preamble, absl::ascii_isgraph,
                  ' ');
  text.resize(absl::StripSuffix(absl::StripTrailingAsciiWhitespace(text), "```")
                  .size());
}

bool BeginsValueOf(const FieldDescriptor& field, std::string_view text) {
  if (text.empty()) return false;
  if (field.message_type()) {
    return text[0] == '{' || text[0] == '[' || text[0] == '<';
  }
  return field.type() != FieldDescriptor::TYPE_STRING || text[0] == '"' ||
         text[0] == '\'';
}

// Bounds what parsing text or JSON would build, by its brackets.
absl::Status CheckBrackets(std::string_view text) {
  uint64_t opened = 0;
  uint64_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"' && text[i] != '\n'; ++i) {
        i += text[i] == '\\';
      }
    } else if (c == '{' || c == '[' || c == '<') {
      if (++depth > kNestingLimit.most) return kNestingLimit.Exceeded();
      if (++opened > kMessageLimit.most) return kMessageLimit.Exceeded();
    } else if ((c == '}' || c == ']' || c == '>') && depth > 0) {
      --depth;
    }
  }
  return absl::OkStatus();
}

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int /*column*/, const std::string& what) override {
#else  // As under Bzlmod.
  void RecordError(int line, int /*column*/, absl::string_view what) override {
#endif
    if (!what_.empty()) return;
    line_ = line + 1;
    what_ = what;
  }
  int line() const { return line_; }
  const std::string& what() const { return what_; }

 private:
  int line_ = 0;
  std::string what_;
};

// protobuf's messages quote the input, at any length and over several lines.
std::string Damaged(const Message& message, std::string_view encoding,
                    std::string_view detail) {
  return absl::StrCat(
      "this ", encoding, " ", message.GetDescriptor()->name(),
      " is cut or damaged: ",
      detail.substr(0, std::min<size_t>(detail.find('\n'), 200)));
}

absl::Status ParseBinary(const Input& input, const std::string& bytes,
                         Message& message) {
  const WireSurvey survey(bytes, *message.GetDescriptor());
  if (survey.records() > kMessageLimit.most) return kMessageLimit.Exceeded();
  if (!survey.whole()) {
    return input.Error(Damaged(
        message, "binary",
        absl::StrCat("it stops making sense at byte ", survey.position())));
  }
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return input.Error(
      Damaged(message, "binary", "a name is not UTF-8, or a field is invalid"));
}

absl::Status ParseText(const Input& input, const std::string& text,
                       Message& message) {
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kNestingLimit.most);
  parser.RecordErrorsTo(&error);
  if (parser.ParseFromString(text, &message)) return absl::OkStatus();
  return input.ErrorAt(error.line(), Damaged(message, "text", error.what()));
}

absl::Status ParseJson(const Input& input, const std::string& text,
                       Message& message) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto status =
      google::protobuf::util::JsonStringToMessage(text, &message, options);
  if (status.ok()) return absl::OkStatus();
  return input.Error(Damaged(message, "JSON", std::string(status.message())));
}

}  // namespace

std::string WithPlainSpaces(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!quoted && text.substr(i).starts_with(kNoBreakSpace)) {
      plain += ' ';
      ++i;
      continue;
    }
    plain += text[i];
    if (quoted && text[i] == '\\' && i + 1 < text.size()) {
      plain += text[++i];
    } else if (text[i] == '"' || text[i] == '\n') {
      quoted = !quoted && text[i] == '"';
    }
  }
  return plain;
}

uint64_t BinaryLikeness(std::string_view head, const Descriptor& type) {
  // Text that begins with a blank line can pass for a field or two.
  constexpr uint64_t kFewestFields = 5;
  const WireSurvey survey(head, type);
  const bool has_control_bytes =
      std::ranges::any_of(head.substr(0, survey.position()), [](char c) {
        return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c) && c != '\x1b';
      });
  const bool convincing = survey.fields() >= kFewestFields ||
                          (survey.whole() && survey.fields() > 1);
  return has_control_bytes && convincing ? survey.fields() : 0;
}

bool BeginsAsText(std::string_view head, const Descriptor& type) {
  head = SkipPreamble(head);
  while (head.starts_with('#')) {
    head = SkipSpace(head.substr(std::min(head.find('\n'), head.size())));
  }
  const FieldDescriptor* field =
      type.FindFieldByName(std::string(TakeWord(head)));
  head = SkipSpace(head);
  const bool colon = absl::ConsumePrefix(&head, ":");
  return field && (colon || field->message_type()) &&
         BeginsValueOf(*field, SkipSpace(head));
}

bool BeginsAsJson(std::string_view head, const Descriptor& type) {
  head = SkipPreamble(head);
  const auto consume = [&](std::string_view token) {
    head = SkipSpace(head);
    return absl::ConsumePrefix(&head, token);
  };
  if (!consume("{") || !consume("\"")) return false;
  const std::string key(TakeWord(head));
  const FieldDescriptor* field = type.FindFieldByName(key);
  if (!field) field = type.FindFieldByCamelcaseName(key);
  return field && consume("\"") && consume(":") &&
         (consume("null") || BeginsValueOf(*field, head));
}

absl::Status ParseProto(Input& input, Encoding encoding, Message& message) {
  absl::StatusOr<std::string> bytes = input.TakeAll();
  if (!bytes.ok()) return bytes.status();
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const google::protobuf::LogSilencer errors_are_returned_instead;
#endif
  if (encoding == Encoding::kBinary) return ParseBinary(input, *bytes, message);
  BlankWrapping(*bytes);
  if (absl::Status status = CheckBrackets(*bytes); !status.ok()) return status;
  return encoding == Encoding::kText ? ParseText(input, *bytes, message)
                                     : ParseJson(input, *bytes, message);
}

}  // namespace bfc
