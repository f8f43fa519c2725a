#include "dump/formats/parts/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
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
// The only way to give a name to a file that has none.
constexpr char kDescriptors[] = "/proc/self/fd/";

bool IsOpenOn(int fd, const struct stat& file) {
  struct stat opened{};
  return fstat(fd, &opened) == 0 && opened.st_dev == file.st_dev &&
         opened.st_ino == file.st_ino;
}

// Replacing the file behind /dev/stdout would cut it off from the shell.
std::optional<int> StandardStreamFor(const struct stat& file) {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (IsOpenOn(fd, file)) return fd;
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
  Impl(std::string path, Unfinished unfinished)
      : path_(std::move(path)), stays_(unfinished == Unfinished::kStays) {
    if (absl::EndsWithIgnoreCase(path_, ".gz")) {
      deflateInit2(&gzip_.emplace(), Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                   MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    }
  }

  ~Impl() {
    if (stays_ && fd_ >= 0) Drain(Z_FINISH);
    if (gzip_) deflateEnd(&*gzip_);
    if (fd_ >= 0) close(fd_);
    if (!stays_ && !draft_.empty() && !forked()) unlink(draft_.c_str());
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
      if (buffer_.size() == kBufferBytes) Drain(Z_NO_FLUSH);
    }
  }

  void Flush() { Drain(Z_SYNC_FLUSH); }

  absl::Status Commit() {
    if (fd_ < 0 || forked()) return status_;
    Drain(Z_FINISH);
    if (!target_.empty()) PutInPlace();
    Check(close(std::exchange(fd_, -1)) == 0);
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
      return errno == ENOENT && !path_.empty() ? OpenDraft() : -1;
    }
    if (const auto stream = StandardStreamFor(existing)) return dup(*stream);
    if (!S_ISREG(existing.st_mode)) {
      return open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    }
    if (access(path_.c_str(), W_OK) != 0) return -1;
    const int fd = OpenDraft();
    if (fd >= 0 && status_.ok()) fchmod(fd, existing.st_mode & ACCESSPERMS);
    return fd;
  }

  int OpenDraft() {
    target_ = FollowLinks(path_);
    if (stays_) return OpenPartial();
    if (access(kDescriptors, X_OK) == 0) {
      const int fd = open(target_.parent_path().c_str(),
                          O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
      if (fd >= 0) return fd;
    }
    // Not mkstemp(), whose files ignore the umask.
    return NameDraft([](const char* name) {
      return open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    });
  }

  int OpenPartial() {
    draft_ = target_.string() + ".partial";
    const int fd =
        open(draft_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd < 0) return fd;
    // Some file systems have no locks. And a writer that has just let go of its
    // lock has renamed the file, which is then no longer ours to empty.
    struct stat named{};
    if ((flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        stat(draft_.c_str(), &named) != 0 || !IsOpenOn(fd, named)) {
      status_ = absl::AlreadyExistsError(
          path_ + ": cannot write it: another writer has it open");
    } else {
      Check(ftruncate(fd, 0) == 0);
    }
    return fd;
  }

  // Calls `create` with names beside the target, until one is not taken.
  template <typename Create>
  int NameDraft(Create create) {
    static std::atomic<unsigned> serial{0};
    while (true) {
      const fs::path name =
          target_.parent_path() /
          absl::StrCat("bfc-", owner_, "-", serial++, ".partial");
      const int result = create(name.c_str());
      if (result >= 0) draft_ = name;
      if (result >= 0 || errno != EEXIST) return result;
    }
  }

  void PutInPlace() {
    Check(fsync(fd_) == 0 || errno == EINVAL);
    if (status_.ok() && draft_.empty()) {
      const std::string self = absl::StrCat(kDescriptors, fd_);
      Check(NameDraft([&self](const char* name) {
              return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name,
                            AT_SYMLINK_FOLLOW);
            }) == 0);
    }
    if (status_.ok()) Check(rename(draft_.c_str(), target_.c_str()) == 0);
    if (status_.ok()) draft_.clear();
  }

  void Drain(int zlib_mode) {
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
  const bool stays_;
  const pid_t owner_ = getpid();
  fs::path target_;  // Empty when writing in place.
  fs::path draft_;   // The name that the bytes have until Commit(), if any.
  int fd_ = -1;
  std::optional<z_stream> gzip_;
  std::string buffer_;
  absl::Status status_;
};

absl::StatusOr<OutputFile> OutputFile::Create(const std::string& path,
                                              Unfinished unfinished) {
  auto impl = std::make_unique<Impl>(path, unfinished);
  if (absl::Status status = impl->Open(); !status.ok()) return status;
  return OutputFile(std::move(impl));
}

OutputFile::OutputFile(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
OutputFile::OutputFile(OutputFile&&) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&&) noexcept = default;
OutputFile::~OutputFile() = default;

void OutputFile::Write(std::string_view bytes) { impl_->Write(bytes); }
void OutputFile::Flush() { impl_->Flush(); }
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
