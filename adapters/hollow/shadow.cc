#include "adapters/hollow/shadow.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

// This file makes system calls itself, as the C library's would come back here.
namespace bfc::hollow {
namespace {

// A link to this marks a removed file. It, and any path through it, then gives
// ENOTDIR.
constexpr const char* kRemoved = "/dev/null/removed";
constexpr const char* kNowhere = "/proc/no such file";

struct Roots {
  Roots() {
    const char* folder = std::getenv("BFC_SCRATCH");
    if (folder == nullptr) return;
    std::snprintf(scratch, sizeof(scratch), "%s", folder);
    std::snprintf(shadows, sizeof(shadows), "%s/files", folder);
  }
  char scratch[PATH_MAX] = {};
  char shadows[PATH_MAX] = {};
};

const Roots& roots() {
  static const Roots kRoots;
  return kRoots;
}

bool IsUnder(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || path[folder.size()] == '/');
}

// 0 if there is no such file.
mode_t ModeOf(int folder, const char* path, int flags = AT_SYMLINK_NOFOLLOW) {
  struct stat status{};
  syscall(SYS_newfstatat, folder, path, &status, flags);
  return status.st_mode;
}

int Fail(int error) {
  errno = error;
  return -1;
}

int Open(const char* path, int flags, mode_t mode = 0) {
  return syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode);
}

// Writes the absolute path, with no "." or "..". False if it is too long.
bool Spell(int folder, std::string_view path, char* out, size_t room) {
  long size = 0;
  if (!path.starts_with('/')) {
    char link[32] = "/proc/self/cwd";
    if (folder != AT_FDCWD) std::sprintf(link, "/proc/self/fd/%d", folder);
    size = syscall(SYS_readlinkat, AT_FDCWD, link, out, room);
    if (size <= 0 || *out != '/') return false;
    if (size == 1) size = 0;
  }
  if (size + path.size() + 2 > room) return false;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(name.size() + (name.size() < path.size() ? 1 : 0));
    if (name == "..") {
      size = size == 0 ? 0 : std::string_view(out, size).rfind('/');
    } else if (!name.empty() && name != ".") {
      out[size++] = '/';
      size += name.copy(out + size, name.size());
    }
  }
  out[size] = '\0';
  return size > 0;
}

template <typename Action>
void ForEachEntry(int folder, Action action) {
  alignas(dirent64) char buffer[4096];
  long size = 0;
  while ((size = syscall(SYS_getdents64, folder, buffer, sizeof(buffer))) > 0) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer + at);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") action(entry->d_name);
      at += entry->d_reclen;
    }
  }
}

}  // namespace

bool IsInScratch(const char* path) { return IsUnder(path, roots().scratch); }

bool IsRemoved(int folder, const char* name) {
  return ModeOf(folder, name, 0) == 0 && errno == ENOTDIR;
}

Place::Place(int folder, const char* path) : folder_(folder), given_(path) {
  const size_t root = std::strlen(roots().shadows);
  if (root == 0 || path == nullptr || *path == '\0') return;
  std::memcpy(shadow_, roots().shadows, root);
  char* real = shadow_ + root;
  if (!Spell(folder, path, real, sizeof(shadow_) - root)) return;
  // The script has entered, or opened, a folder that only it has.
  if (IsUnder(real, roots().shadows) && real[root] != '\0') {
    std::memmove(real, real + root, std::strlen(real + root) + 1);
    given_ = real;
  }
  const bool is_special = IsUnder(real, "/proc") || IsUnder(real, "/sys") ||
                          (IsUnder(real, "/dev") && !IsUnder(real, "/dev/shm"));
  if (!is_special && !IsInScratch(real)) real_ = real;
}

Place::Shadow Place::Look() const {
  if (real_ == nullptr) return Shadow::kNone;
  const mode_t mode = ModeOf(AT_FDCWD, shadow_);
  if (mode == 0) return errno == ENOTDIR ? Shadow::kRemoved : Shadow::kNone;
  if (S_ISLNK(mode) && IsRemoved(AT_FDCWD, shadow_)) return Shadow::kRemoved;
  return S_ISDIR(mode) ? Shadow::kFolder : Shadow::kFile;
}

bool Place::Exists() const { return ModeOf(folder_, ForReading()) != 0; }

const char* Place::ForReading() const {
  const Shadow shadow = Look();
  if (shadow == Shadow::kNone) {
    // The way to it may lead through a folder that only the script has.
    const bool strays = real_ != nullptr && std::strstr(given_, "..") &&
                        ModeOf(folder_, given_) == 0;
    return strays ? real_ : given_;
  }
  if (shadow == Shadow::kRemoved) return kNowhere;
  return SecondListing() != nullptr ? real_ : shadow_;
}

const char* Place::SecondListing() const {
  const bool both =
      Look() == Shadow::kFolder && S_ISDIR(ModeOf(AT_FDCWD, real_, 0));
  return both ? shadow_ : nullptr;
}

// Makes the shadow's folders, if the script can see the real one's.
bool Place::MakeRoom() {
  char* last = std::strrchr(real_, '/');
  *last = '\0';
  const bool has_parent =
      last == real_ ||
      S_ISDIR(ModeOf(AT_FDCWD, Place(AT_FDCWD, real_).ForReading(), 0));
  *last = '/';
  if (!has_parent) return false;
  for (char* end = real_; end != nullptr; end = std::strchr(end + 1, '/')) {
    *end = '\0';
    syscall(SYS_mkdirat, AT_FDCWD, shadow_, 0700);
    *end = '/';
  }
  if (IsRemoved(AT_FDCWD, shadow_)) syscall(SYS_unlinkat, AT_FDCWD, shadow_, 0);
  return true;
}

const char* Place::ForCreating() {
  if (real_ == nullptr || Exists()) return ForReading();
  return MakeRoom() ? shadow_ : "/proc/no such/folder";
}

const char* Place::ForOpening(int flags) {
  if (real_ == nullptr || (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == 0) {
    return ForReading();
  }
  if (!Exists()) return (flags & O_CREAT) != 0 ? ForCreating() : kNowhere;
  const mode_t mode = ModeOf(AT_FDCWD, real_, 0);
  if (Look() != Shadow::kNone || !S_ISREG(mode) || (flags & O_EXCL) != 0 ||
      !MakeRoom()) {
    return ForReading();
  }
  const int copy = Open(shadow_, O_WRONLY | O_CREAT | O_EXCL, mode | S_IWUSR);
  if ((flags & O_TRUNC) == 0) {
    const int original = Open(real_, O_RDONLY);
    while (sendfile(copy, original, nullptr, INT_MAX) > 0) {
    }
    close(original);
  }
  close(copy);
  return shadow_;
}

void Place::HideReal() {
  if (real_ != nullptr && ModeOf(AT_FDCWD, real_) != 0 && MakeRoom()) {
    syscall(SYS_symlinkat, kRemoved, AT_FDCWD, shadow_);
  }
}

// For a new folder in the place of a real one that was removed.
void Place::HideRealEntries() {
  if (SecondListing() == nullptr) return;
  const int real = Open(real_, O_DIRECTORY);
  const int shadow = Open(shadow_, O_DIRECTORY);
  ForEachEntry(real, [shadow](const char* name) {
    syscall(SYS_symlinkat, kRemoved, shadow, name);
  });
  close(real);
  close(shadow);
}

int Place::MakeFolder(unsigned mode) {
  if (syscall(SYS_mkdirat, folder_, ForCreating(), mode) != 0) return -1;
  HideRealEntries();
  return 0;
}

int Place::Remove(int flags) {
  if (real_ == nullptr) return syscall(SYS_unlinkat, folder_, given_, flags);
  const mode_t mode = ModeOf(folder_, ForReading());
  if (mode == 0) return -1;
  if (S_ISDIR(mode) != (flags == AT_REMOVEDIR)) {
    return Fail(S_ISDIR(mode) ? EISDIR : ENOTDIR);
  }
  if (S_ISDIR(mode)) {
    const int real = Open(real_, O_DIRECTORY);
    const int shadow = Open(shadow_, O_DIRECTORY);
    bool is_empty = true;
    const auto check = [&](const char* name) {
      is_empty = is_empty && IsRemoved(shadow, name);
    };
    ForEachEntry(real, check);
    ForEachEntry(shadow, check);
    lseek(shadow, 0, SEEK_SET);
    ForEachEntry(is_empty ? shadow : -1, [shadow](const char* name) {
      syscall(SYS_unlinkat, shadow, name, 0);
    });
    close(real);
    close(shadow);
    if (!is_empty) return Fail(ENOTEMPTY);
  }
  syscall(SYS_unlinkat, AT_FDCWD, shadow_, flags);
  HideReal();
  return 0;
}

int Place::RenameTo(Place& target, unsigned flags) {
  if (!Exists()) return -1;
  // As across file systems, which callers know to meet with a copy.
  if (real_ != nullptr && Look() != Shadow::kFile &&
      S_ISDIR(ModeOf(AT_FDCWD, real_))) {
    return Fail(EXDEV);
  }
  if (flags != 0 && target.Exists()) return Fail(EEXIST);
  if (target.real_ != nullptr && !target.MakeRoom()) return Fail(ENOENT);
  const char* to = target.real_ != nullptr ? target.shadow_ : target.given_;
  if (syscall(SYS_renameat2, folder_, ForOpening(O_RDWR), target.folder_, to,
              0) != 0) {
    return -1;
  }
  HideReal();
  target.HideRealEntries();
  return 0;
}

}  // namespace bfc::hollow
