#include "dump/formats/parts/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "zlib.h"

namespace bfc {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kBufferBytes = 64 << 10;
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

// Not mkstemp(), whose files ignore the umask.
int CreateNew(const char* name) {
  return open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

}  // namespace

class OutputFile::Impl {
 public:
  Impl(std::string path, Unfinished unfinished)
      : path_(std::move(path)), stays_(unfinished == Unfinished::kStays) {}

  ~Impl() {
    if (stream_ != nullptr) {
      // gzclose() would write the parent's buffer a second time.
      forked() ? close(stream_fd_) : gzclose(stream_);
    }
    if (fd_ >= 0) close(fd_);
    if (!stays_ && !draft_.empty() && !forked()) unlink(draft_.c_str());
  }

  absl::Status Open() {
    fd_ = OpenDescriptor();
    // zlib closes its descriptor, and ours is still needed after that.
    if (fd_ >= 0) stream_fd_ = fcntl(fd_, F_DUPFD_CLOEXEC, 0);
    Check(stream_fd_ >= 0);
    if (!status_.ok()) return status_;
    const bool compressed = absl::EndsWithIgnoreCase(path_, ".gz");
    stream_ = gzdopen(stream_fd_, compressed ? "w" : "wT");
    Check(stream_ != nullptr && gzbuffer(stream_, kBufferBytes) == 0);
    if (stream_ == nullptr) close(stream_fd_);
    return status_;
  }

  void Write(std::string_view bytes) {
    if (!writable()) return;
    Check(gzfwrite(bytes.data(), 1, bytes.size(), stream_) == bytes.size());
  }

  void Flush() {
    if (writable()) Check(gzflush(stream_, Z_SYNC_FLUSH) == Z_OK);
  }

  absl::Status Commit() {
    if (stream_ == nullptr || forked()) return status_;
    Check(gzclose(std::exchange(stream_, nullptr)) == Z_OK);
    if (!target_.empty()) PutInPlace();
    Check(close(std::exchange(fd_, -1)) == 0);
    return status_;
  }

 private:
  bool forked() const { return getpid() != owner_; }
  bool writable() const { return stream_ != nullptr && status_.ok(); }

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
    if (fd >= 0) fchmod(fd, existing.st_mode & ACCESSPERMS);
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
    return NameOwnDraft(CreateNew);
  }

  int OpenPartial() {
    const std::string partial = target_.string() + ".partial";
    while (true) {
      const int fd = open(partial.c_str(),
                          O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
      if (fd < 0) return fd;
      // Some file systems have no locks. And a writer that has just let go of
      // its lock has renamed the file, which is then no longer ours.
      struct stat named{};
      const bool ours =
          (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
          stat(partial.c_str(), &named) == 0 && IsOpenOn(fd, named);
      if (ours && named.st_size == 0) {
        draft_ = partial;
        return fd;
      }
      const int numbered = NameDraft(partial + ".", "", CreateNew);
      if (!ours || numbered < 0) {
        close(fd);
        return numbered;
      }
      // A killed run left it, so that gets the number.
      close(numbered);
      const bool moved = rename(partial.c_str(), draft_.c_str()) == 0;
      close(fd);
      if (!moved) return -1;
    }
  }

  // Calls `create` with numbered names, until one is not taken.
  template <typename Create>
  int NameDraft(std::string_view prefix, std::string_view suffix,
                Create create) {
    for (unsigned number = 1;; ++number) {
      const std::string name = absl::StrCat(prefix, number, suffix);
      const int result = create(name.c_str());
      if (result >= 0) draft_ = name;
      if (result >= 0 || errno != EEXIST) return result;
    }
  }

  template <typename Create>
  int NameOwnDraft(Create create) {
    const fs::path prefix =
        target_.parent_path() / absl::StrCat("bfc-", owner_, "-");
    return NameDraft(prefix.string(), ".partial", create);
  }

  void PutInPlace() {
    Check(fsync(fd_) == 0 || errno == EINVAL);
    if (status_.ok() && draft_.empty()) {
      const std::string self = absl::StrCat(kDescriptors, fd_);
      Check(NameOwnDraft([&self](const char* name) {
              return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name,
                            AT_SYMLINK_FOLLOW);
            }) == 0);
    }
    if (status_.ok()) Check(rename(draft_.c_str(), target_.c_str()) == 0);
    if (status_.ok()) draft_.clear();
  }

  const std::string path_;
  const bool stays_;
  const pid_t owner_ = getpid();
  fs::path target_;  // Empty when writing in place.
  fs::path draft_;   // The name that the bytes have until Commit(), if any.
  int fd_ = -1;
  int stream_fd_ = -1;
  gzFile stream_ = nullptr;  // Null once committed.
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
