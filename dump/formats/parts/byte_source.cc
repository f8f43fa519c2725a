#include "dump/formats/parts/byte_source.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/status/status.h"
#include "dump/formats/parts/limits.h"

#define ZLIB_CONST
#include "zlib.h"

namespace bfc {
namespace {

constexpr size_t kBlockBytes = 64 << 10;

class File final : public ByteSource {
 public:
  File(int fd, uint64_t size, std::function<void(uint64_t, uint64_t)> progress)
      : fd_(fd), size_(size), progress_(std::move(progress)) {}
  ~File() override { close(fd_); }

  uint64_t size() const override { return size_; }

  absl::StatusOr<std::string_view> Next() override {
    if (ended_) return std::string_view();
    const ssize_t got =
        TEMP_FAILURE_RETRY(read(fd_, block_.data(), block_.size()));
    if (got < 0) return absl::ErrnoToStatus(errno, "cannot read it");
    ended_ = got == 0;
    done_ += got;
    if (done_ > kFileSizeLimit.most || size_ > kFileSizeLimit.most) {
      return kFileSizeLimit.Exceeded();
    }
    if (progress_) progress_(done_, size_);
    return std::string_view(block_.data(), got);
  }

 private:
  const int fd_;
  const uint64_t size_;
  const std::function<void(uint64_t, uint64_t)> progress_;
  std::string block_ = std::string(kBlockBytes, 0);
  uint64_t done_ = 0;
  bool ended_ = false;
};

class Memory final : public ByteSource {
 public:
  Memory(std::string bytes, std::unique_ptr<ByteSource> rest)
      : bytes_(std::move(bytes)), rest_(std::move(rest)) {}

  absl::StatusOr<std::string_view> Next() override {
    const std::string_view block =
        std::string_view(bytes_).substr(position_, kBlockBytes);
    position_ += block.size();
    if (block.empty() && rest_) return rest_->Next();
    return block;
  }

 private:
  const std::string bytes_;
  const std::unique_ptr<ByteSource> rest_;
  size_t position_ = 0;
};

class Inflater final : public ByteSource {
 public:
  explicit Inflater(std::unique_ptr<ByteSource> gzip) : gzip_(std::move(gzip)) {
    inflateInit2(&stream_, MAX_WBITS + 16);  // 16 selects the gzip wrapper.
  }
  ~Inflater() override { inflateEnd(&stream_); }

  absl::StatusOr<std::string_view> Next() override {
    stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
    stream_.avail_out = block_.size();
    while (stream_.avail_out == block_.size()) {
      if (stream_.avail_in == 0) {
        const absl::StatusOr<std::string_view> more = gzip_->Next();
        if (!more.ok() || (more->empty() && !inside_member_)) return more;
        stream_.next_in = reinterpret_cast<const Bytef*>(more->data());
        stream_.avail_in = more->size();
        compressed_ += more->size();
      }
      if (absl::Status status = Step(); !status.ok()) return status;
    }
    const size_t got = block_.size() - stream_.avail_out;
    inflated_ += got;
    if (inflated_ > kDecompressedLimit.most) {
      return kDecompressedLimit.Exceeded();
    }
    if (inflated_ > kExpansionAllowance + kExpansionLimit.most * compressed_) {
      return kExpansionLimit.Exceeded();
    }
    return std::string_view(block_.data(), got);
  }

 private:
  absl::Status Step() {
    const int result = inflate(&stream_, Z_NO_FLUSH);
    inside_member_ = result != Z_STREAM_END;
    switch (result) {
      case Z_STREAM_END:  // Another member may follow, as after `cat a.gz
                          // b.gz`.
        inflateReset(&stream_);
        return absl::OkStatus();
      case Z_OK:
        return absl::OkStatus();
      case Z_BUF_ERROR:
        return absl::DataLossError(
            "the gzip data is cut short; zcat recovers the part that is there");
      default:
        return absl::DataLossError("the gzip data is damaged");
    }
  }

  const std::unique_ptr<ByteSource> gzip_;
  z_stream stream_{};
  std::string block_ = std::string(kBlockBytes, 0);
  bool inside_member_ = false;
  uint64_t compressed_ = 0;
  uint64_t inflated_ = 0;
};

class Utf16Decoder final : public ByteSource {
 public:
  explicit Utf16Decoder(std::unique_ptr<ByteSource> utf16)
      : utf16_(std::move(utf16)) {}
  ~Utf16Decoder() override {
    if (available()) iconv_close(converter_);
  }

  absl::StatusOr<std::string_view> Next() override {
    if (!available()) return absl::UnimplementedError("cannot decode UTF-16");
    while (true) {
      absl::StatusOr<std::string_view> more = utf16_->Next();
      if (!more.ok() || more->empty()) return more;
      pending_.append(*more);
      block_.resize(2 * pending_.size());
      char* in = pending_.data();
      char* out = block_.data();
      size_t in_left = pending_.size();
      size_t out_left = block_.size();
      const size_t result = iconv(converter_, &in, &in_left, &out, &out_left);
      // EINVAL is a character split between two blocks.
      if (result == static_cast<size_t>(-1) && errno != EINVAL) {
        return absl::DataLossError("the UTF-16 text is damaged");
      }
      pending_.erase(0, pending_.size() - in_left);
      if (out != block_.data()) return std::string_view(block_.data(), out);
    }
  }

 private:
  bool available() const {
    return reinterpret_cast<intptr_t>(converter_) != -1;
  }

  const std::unique_ptr<ByteSource> utf16_;
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
  std::string pending_;
  std::string block_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ByteSource>> FileSource(
    const std::string& path, std::function<void(uint64_t, uint64_t)> progress) {
  const int fd = path == "-" ? dup(STDIN_FILENO)
                             : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return absl::ErrnoToStatus(errno, path + ": cannot open it");
  struct stat info{};
  const bool sized = fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
  return std::make_unique<File>(fd, sized ? info.st_size : 0,
                                std::move(progress));
}

std::unique_ptr<ByteSource> MemorySource(std::string bytes,
                                         std::unique_ptr<ByteSource> rest) {
  return std::make_unique<Memory>(std::move(bytes), std::move(rest));
}

std::unique_ptr<ByteSource> Inflate(std::unique_ptr<ByteSource> gzip) {
  return std::make_unique<Inflater>(std::move(gzip));
}

std::unique_ptr<ByteSource> Utf16ToUtf8(std::unique_ptr<ByteSource> utf16) {
  return std::make_unique<Utf16Decoder>(std::move(utf16));
}

}  // namespace bfc
