#include "dump/formats/parts/input.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dump/formats/parts/limits.h"

namespace bfc {

absl::StatusOr<Input> Input::Open(const std::string& path, Progress progress) {
  auto source = FileSource(path, std::move(progress));
  if (!source.ok()) return source.status();
  return Input(*std::move(source), path == "-" ? "standard input" : path);
}

Input Input::FromMemory(std::string bytes, std::string name) {
  return Input(MemorySource(std::move(bytes), nullptr), std::move(name));
}

Input::Input(std::unique_ptr<ByteSource> source, std::string name)
    : source_(std::move(source)), name_(std::move(name)) {
  if (Peek(2) == "\x1f\x8b") Decode(Inflate);
  if (Peek(2) == "\xff\xfe" || Peek(2) == "\xfe\xff") Decode(Utf16ToUtf8);
  if (Peek(3) == "\xef\xbb\xbf") Take(3);
}

void Input::Decode(
    std::unique_ptr<ByteSource> (*decoder)(std::unique_ptr<ByteSource>)) {
  source_ =
      decoder(MemorySource(std::exchange(buffer_, {}), std::move(source_)));
}

bool Input::Fill() {
  if (ended_) return false;
  const absl::StatusOr<std::string_view> more = source_->Next();
  if (!more.ok()) {
    status_ = absl::Status(more.status().code(),
                           absl::StrCat(name_, ": ", more.status().message()));
  }
  ended_ = !more.ok() || more->empty();
  if (ended_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  buffer_.append(*more);
  return true;
}

std::string_view Input::Peek(size_t bytes) {
  while (buffer_.size() - position_ < bytes && Fill()) {
  }
  return unread().substr(0, bytes);
}

std::string_view Input::Take(size_t bytes) {
  const std::string_view taken = Peek(bytes);
  position_ += taken.size();
  return taken;
}

std::string_view Input::TakeSome() {
  Peek(1);
  return Take(unread().size());
}

absl::StatusOr<std::string> Input::TakeAll() {
  if (source_->size() > kWholeFileLimit.most ||
      Peek(kWholeFileLimit.most + 1).size() > kWholeFileLimit.most) {
    return Error(kWholeFileLimit.Exceeded().message());
  }
  if (!status_.ok()) return status_;
  buffer_.erase(0, std::exchange(position_, 0));
  return std::exchange(buffer_, {});
}

bool Input::ReadLine(std::string_view& line) {
  size_t length = 0;
  do {
    const std::string_view text = unread();
    length = std::find_if(text.begin() + length, text.end(),
                          [](char c) { return c == '\n' || c == '\r'; }) -
             text.begin();
    if (length > kLineLimit.most) {
      status_ = ErrorAt(line_number_ + 1, kLineLimit.Exceeded().message());
      ended_ = true;
      position_ = buffer_.size();
      return false;
    }
  } while (length == unread().size() && Fill());

  const std::string_view text = Peek(length + 2);
  if (text.empty()) return false;
  const std::string_view after = text.substr(length);
  line = text.substr(0, length);
  line_end_ = after == "\r\n" ? after : after.substr(0, 1);
  position_ += length + line_end_.size();
  ++line_number_;
  return true;
}

absl::Status Input::Error(std::string_view what) const {
  return absl::InvalidArgumentError(absl::StrCat(name_, ": ", what));
}

absl::Status Input::ErrorAt(uint64_t line, std::string_view what) const {
  return absl::InvalidArgumentError(absl::StrCat(name_, ":", line, ": ", what));
}

}  // namespace bfc
