#include "dump/formats/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

#define ZLIB_CONST
#include "zlib.h"

namespace bfc {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = 64 << 10;

// Replacing the file behind /dev/stdout would cut it off from the shell.
std::optional<int> StandardStreamFor(const struct stat& file) {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream{};
    if (fstat(fd, &stream) == 0 && stream.st_dev == file.st_dev &&
        stream.st_ino == file.st_ino) {
      return fd;
    }
  }
  return std::nullopt;
}

// Absolute, because the program may change directory before it commits. Unlike
// fs::canonical(), follows a link to a file that does not exist yet.
fs::path FollowLinks(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  for (int i = 0; i < kMostLinks && fs::is_symlink(target, error); ++i) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

}  // namespace

class OutputFile::Impl {
 public:
  explicit Impl(std::string path) : path_(std::move(path)) {
    if (absl::EndsWithIgnoreCase(path_, ".gz")) {
      deflateInit2(&gzip_.emplace(), Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                   MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    }
  }

  ~Impl() {
    if (gzip_) deflateEnd(&*gzip_);
    if (fd_ >= 0) close(fd_);
    if (!temporary_.empty() && !forked()) unlink(temporary_.c_str());
  }

  absl::Status Open() {
    fd_ = OpenDescriptor();
    Check(fd_ >= 0);
    return status_;
  }

  void Write(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view part =
          bytes.substr(0, kBufferBytes - buffer_.size());
      buffer_.append(part);
      bytes.remove_prefix(part.size());
      if (buffer_.size() == kBufferBytes) Flush(Z_NO_FLUSH);
    }
  }

  absl::Status Commit() {
    if (fd_ < 0 || forked()) return status_;
    Flush(Z_FINISH);
    if (!temporary_.empty()) Check(fsync(fd_) == 0 || errno == EINVAL);
    Check(close(std::exchange(fd_, -1)) == 0);
    if (status_.ok() && !temporary_.empty()) {
      Check(rename(temporary_.c_str(), target_.c_str()) == 0);
      if (status_.ok()) temporary_.clear();
    }
    return status_;
  }

 private:
  bool forked() const { return getpid() != owner_; }

  void Check(bool succeeded) {
    if (succeeded) return;
    const int error = errno;
    status_.Update(absl::ErrnoToStatus(error, path_ + ": cannot write it"));
  }

  int OpenDescriptor() {
    if (path_ == "-") return dup(STDOUT_FILENO);
    struct stat existing{};
    if (stat(path_.c_str(), &existing) != 0) {
      return errno == ENOENT && !path_.empty() ? OpenTemporary() : -1;
    }
    if (const auto stream = StandardStreamFor(existing)) return dup(*stream);
    if (!S_ISREG(existing.st_mode)) {
      return open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    }
    if (access(path_.c_str(), W_OK) != 0) return -1;
    const int fd = OpenTemporary();
    if (fd >= 0) fchmod(fd, existing.st_mode & ACCESSPERMS);
    return fd;
  }

  // Not mkstemp(), whose files ignore the umask.
  int OpenTemporary() {
    static std::atomic<unsigned> serial{0};
    target_ = FollowLinks(path_);
    while (true) {
      const fs::path name =
          target_.parent_path() /
          absl::StrCat(".bfc-", owner_, "-", serial++, ".tmp");
      const int fd =
          open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (fd >= 0) temporary_ = name;
      if (fd >= 0 || errno != EEXIST) return fd;
    }
  }

  void Flush(int zlib_mode) {
    if (gzip_) {
      std::array<char, 16 << 10> block;
      gzip_->next_in = reinterpret_cast<const Bytef*>(buffer_.data());
      gzip_->avail_in = buffer_.size();
      do {
        gzip_->next_out = reinterpret_cast<Bytef*>(block.data());
        gzip_->avail_out = block.size();
        errno = ENOMEM;  // The only way for zlib to fail here.
        Check(deflate(&*gzip_, zlib_mode) != Z_STREAM_ERROR);
        Send({block.data(), block.size() - gzip_->avail_out});
      } while (gzip_->avail_out == 0);
    } else {
      Send(buffer_);
    }
    buffer_.clear();
  }

  void Send(std::string_view bytes) {
    while (!bytes.empty() && status_.ok() && !forked()) {
      const ssize_t sent =
          TEMP_FAILURE_RETRY(write(fd_, bytes.data(), bytes.size()));
      Check(sent >= 0);
      if (sent > 0) bytes.remove_prefix(sent);
    }
  }

  const std::string path_;
  const pid_t owner_ = getpid();
  fs::path target_;
  fs::path temporary_;  // Empty when writing in place.
  int fd_ = -1;
  std::optional<z_stream> gzip_;
  std::string buffer_;
  absl::Status status_;
};

absl::StatusOr<OutputFile> OutputFile::Create(const std::string& path) {
  auto impl = std::make_unique<Impl>(path);
  if (absl::Status status = impl->Open(); !status.ok()) return status;
  return OutputFile(std::move(impl));
}

OutputFile::OutputFile(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
OutputFile::OutputFile(OutputFile&&) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&&) noexcept = default;
OutputFile::~OutputFile() = default;

void OutputFile::Write(std::string_view bytes) { impl_->Write(bytes); }
absl::Status OutputFile::Commit() { return impl_->Commit(); }

absl::Status WriteFile(const std::string& path, std::string_view bytes) {
  absl::StatusOr<OutputFile> file = OutputFile::Create(path);
  if (!file.ok()) return file.status();
  file->Write(bytes);
  return file->Commit();
}

std::string ExtensionOf(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(path);
  return fs::path(absl::StripSuffix(lower, ".gz")).extension();
}

}  // namespace bfc
