// The C library's calls that take a path, on the view of shadow.h.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "adapters/hollow/shadow.h"

// The assembler name keeps a definition apart from the library's declaration.
#define REPLACE(type, name, parameters, ...)                             \
  extern "C" __attribute__((                                             \
      visibility("default"))) type bfc_##name parameters __asm__(#name); \
  type bfc_##name parameters { return __VA_ARGS__; }
#define REPLACE_AND_64(type, name, ...) \
  REPLACE(type, name, __VA_ARGS__) REPLACE(type, name##64, __VA_ARGS__)
#define REAL(name) reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))

namespace bfc::hollow {
namespace {

using Path = const char*;
constexpr int kHere = AT_FDCWD;

int Open(int folder, Path path, int flags, unsigned mode) {
  return syscall(SYS_openat, folder, Place(folder, path).ForOpening(flags),
                 flags, mode);
}

FILE* OpenStream(Path path, const char* mode) {
  int flags = *mode == 'r' ? O_RDONLY : O_CREAT | (*mode == 'w' ? O_TRUNC : 0);
  if (std::strchr(mode, '+') != nullptr) flags |= O_RDWR;
  if (std::strchr(mode, 'x') != nullptr) flags |= O_EXCL;
  return REAL(fopen)(Place(kHere, path).ForOpening(flags), mode);
}

template <typename... Rest>
long ReadAt(long call, int folder, Path path, Rest... rest) {
  return syscall(call, folder, Place(folder, path).ForReading(), rest...);
}

template <typename... Rest>
long Read(long call, Path path, Rest... rest) {
  return syscall(call, Place(kHere, path).ForReading(), rest...);
}

int Rename(int from_folder, Path from, int to_folder, Path to, unsigned flags) {
  Place target(to_folder, to);
  return Place(from_folder, from).RenameTo(target, flags);
}

int Link(int from_folder, Path from, int to_folder, Path to, int flags) {
  return syscall(SYS_linkat, from_folder,
                 Place(from_folder, from).ForOpening(O_RDWR), to_folder,
                 Place(to_folder, to).ForCreating(), flags);
}

int Remove(Path path) {
  if (Place(kHere, path).Remove(0) == 0) return 0;
  return errno == EISDIR ? Place(kHere, path).Remove(AT_REMOVEDIR) : -1;
}

bool IsLargeAndZero(const void* data, size_t size) {
  const auto* bytes = static_cast<const char*>(data);
  return size >= 64 << 10 && *bytes == 0 &&
         std::memcmp(bytes, bytes + 1, size - 1) == 0;
}

// Leaves a hole for zeros, so that checkpoints do not fill the disk.
ssize_t Write(int file, const void* data, size_t size) {
  static const auto kWrite = REAL(write);
  if (!IsLargeAndZero(data, size)) return kWrite(file, data, size);
  const off_t start = lseek(file, 0, SEEK_CUR);
  if ((fcntl(file, F_GETFL) & O_APPEND) != 0 ||
      fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start,
                size) != 0) {
    return kWrite(file, data, size);
  }
  lseek(file, size - 1, SEEK_CUR);
  return kWrite(file, data, 1) == 1 ? size : -1;
}

// C++ streams write their buffer and then the data. A write may be partial.
ssize_t WritePieces(int file, const iovec* pieces, int count) {
  static const auto kWrite = REAL(writev);
  if (count != 2 || !IsLargeAndZero(pieces[1].iov_base, pieces[1].iov_len) ||
      lseek(file, 0, SEEK_CUR) < 0) {
    return kWrite(file, pieces, count);
  }
  const iovec& first = pieces[pieces[0].iov_len == 0 ? 1 : 0];
  return Write(file, first.iov_base, first.iov_len);
}

// An open folder that is real and has a shadow too.
struct Listing {
  std::atomic<DIR*> real;
  DIR* shadow;
};
Listing listings[256];

Listing* ListingOf(DIR* real) {
  for (Listing& listing : listings) {
    if (listing.real == real) return &listing;
  }
  return nullptr;
}

DIR* StartListing(DIR* real, const Place& place) {
  Path shadow = place.SecondListing();
  if (real == nullptr || shadow == nullptr) return real;
  for (Listing& listing : listings) {
    if (DIR* none = nullptr; listing.real.compare_exchange_strong(none, real)) {
      listing.shadow = REAL(opendir)(shadow);
      break;
    }
  }
  return real;
}

DIR* OpenListing(Path path) {
  const Place place(kHere, path);
  return StartListing(REAL(opendir)(place.ForReading()), place);
}

// First the real entries that have no shadow, then the shadows.
dirent64* NextEntry(DIR* real) {
  static const auto kNext = REAL(readdir64);
  const Listing* listing = ListingOf(real);
  if (listing == nullptr || listing->shadow == nullptr) return kNext(real);
  const int error = errno;
  const int shadows = dirfd(listing->shadow);
  dirent64* entry = nullptr;
  char unused = 0;
  do {
    entry = kNext(real);
  } while (entry != nullptr &&
           (syscall(SYS_readlinkat, shadows, entry->d_name, &unused, 1) > 0 ||
            errno == EINVAL));
  if (entry == nullptr) {
    do {
      entry = kNext(listing->shadow);
    } while (entry != nullptr && IsRemoved(shadows, entry->d_name));
  }
  errno = error;
  return entry;
}

int CloseListing(DIR* real) {
  if (Listing* listing = real == nullptr ? nullptr : ListingOf(real)) {
    REAL(closedir)(listing->shadow);
    listing->real = nullptr;
  }
  return REAL(closedir)(real);
}

// The library opens these files by an inner call, which cannot be replaced.
struct SharedFile {
  SharedFile(const char* kind, const char* name) {
    std::snprintf(path, sizeof(path), "/dev/shm/%s%s", kind,
                  name + std::strspn(name, "/"));
  }
  char path[NAME_MAX + 16];
};

sem_t* OpenSemaphore(const char* name, int flags, unsigned value) {
  const int file = Open(kHere, SharedFile("sem.", name).path,
                        (flags & (O_CREAT | O_EXCL)) | O_RDWR, 0600);
  if (file < 0) return SEM_FAILED;
  const bool is_new = lseek(file, 0, SEEK_END) == 0;
  void* memory = ftruncate(file, sizeof(sem_t)) != 0
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE,
                            MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return SEM_FAILED;
  if (is_new) sem_init(static_cast<sem_t*>(memory), 1, value);
  return static_cast<sem_t*>(memory);
}

// Older kernels cannot keep a process from a server's socket file.
int Connect(int socket, const sockaddr_un* address, socklen_t size) {
  if (address != nullptr && address->sun_family == AF_UNIX &&
      *address->sun_path != '\0' && !IsInScratch(address->sun_path)) {
    errno = EACCES;
    return -1;
  }
  return syscall(SYS_connect, socket, address, size);
}

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-reserved-identifier): the library's own names.
REPLACE_AND_64(int, open, (Path path, int flags, unsigned mode), Open(kHere, path, flags, mode))
REPLACE_AND_64(int, openat, (int at, Path path, int flags, unsigned mode),
               Open(at, path, flags, mode))
REPLACE(int, __open_2, (Path path, int flags), Open(kHere, path, flags, 0))
REPLACE(int, __open64_2, (Path path, int flags), Open(kHere, path, flags, 0))
REPLACE_AND_64(FILE*, fopen, (Path path, const char* mode), OpenStream(path, mode))

REPLACE_AND_64(int, stat, (Path path, void* out), ReadAt(SYS_newfstatat, kHere, path, out, 0))
REPLACE_AND_64(int, lstat, (Path path, void* out),
               ReadAt(SYS_newfstatat, kHere, path, out, AT_SYMLINK_NOFOLLOW))
REPLACE_AND_64(int, fstatat, (int at, Path path, void* out, int flags),
               ReadAt(SYS_newfstatat, at, path, out, flags))
REPLACE_AND_64(int, __xstat, (int, Path path, void* out), bfc_stat(path, out))
REPLACE_AND_64(int, __lxstat, (int, Path path, void* out), bfc_lstat(path, out))
REPLACE_AND_64(int, __fxstatat, (int, int at, Path path, void* out, int flags),
               bfc_fstatat(at, path, out, flags))
REPLACE(int, statx, (int at, Path path, int flags, unsigned mask, void* out),
        ReadAt(SYS_statx, at, path, flags, mask, out))
REPLACE_AND_64(int, statvfs, (Path path, void* out),
               reinterpret_cast<int (*)(Path, void*)>(dlsym(RTLD_NEXT, "statvfs64"))(
                   Place(kHere, path).ForReading(), out))
REPLACE(int, access, (Path path, int mode), ReadAt(SYS_faccessat, kHere, path, mode))
REPLACE(int, faccessat, (int at, Path path, int mode, int flags),
        REAL(faccessat)(at, Place(at, path).ForReading(), mode, flags))
REPLACE(long, readlink, (Path path, char* out, size_t size),
        ReadAt(SYS_readlinkat, kHere, path, out, size))
REPLACE(long, listxattr, (Path path, char* out, size_t size), Read(SYS_listxattr, path, out, size))
// The dry run sets no times, but a caller learns from this that a file is missing.
REPLACE(int, utimensat, (int at, Path path), ReadAt(SYS_faccessat, at, path, F_OK))
REPLACE(int, chdir, (Path path), Read(SYS_chdir, path))
// NOLINTEND(bugprone-reserved-identifier)

REPLACE(int, mkdir, (Path path, unsigned mode), Place(kHere, path).MakeFolder(mode))
REPLACE(int, mkdirat, (int at, Path path, unsigned mode), Place(at, path).MakeFolder(mode))
REPLACE(int, unlink, (Path path), Place(kHere, path).Remove(0))
REPLACE(int, unlinkat, (int at, Path path, int flags), Place(at, path).Remove(flags))
REPLACE(int, rmdir, (Path path), Place(kHere, path).Remove(AT_REMOVEDIR))
REPLACE(int, remove, (Path path), Remove(path))
REPLACE(int, rename, (Path from, Path to), Rename(kHere, from, kHere, to, 0))
REPLACE(int, renameat, (int from_at, Path from, int at, Path to), Rename(from_at, from, at, to, 0))
REPLACE(int, renameat2, (int from_at, Path from, int at, Path to, unsigned flags),
        Rename(from_at, from, at, to, flags))
REPLACE(int, link, (Path from, Path to), Link(kHere, from, kHere, to, 0))
REPLACE(int, linkat, (int from_at, Path from, int at, Path to, int flags),
        Link(from_at, from, at, to, flags))
REPLACE(int, symlinkat, (Path target, int at, Path path),
        syscall(SYS_symlinkat, target, at, Place(at, path).ForCreating()))
REPLACE(int, symlink, (Path target, Path path), bfc_symlinkat(target, kHere, path))

REPLACE(ssize_t, write, (int file, const void* data, size_t size), Write(file, data, size))
REPLACE(ssize_t, writev, (int file, const iovec* pieces, int count),
        WritePieces(file, pieces, count))

REPLACE(DIR*, opendir, (Path path), OpenListing(path))
REPLACE(DIR*, fdopendir, (int folder), StartListing(REAL(fdopendir)(folder), Place(folder, ".")))
REPLACE_AND_64(dirent64*, readdir, (DIR* folder), NextEntry(folder))
REPLACE(int, closedir, (DIR* folder), CloseListing(folder))

REPLACE(int, shm_open, (const char* name, int flags, unsigned mode),
        Open(kHere, SharedFile("", name).path, flags | O_CLOEXEC, mode))
REPLACE(int, shm_unlink, (const char* name), bfc_unlink(SharedFile("", name).path))
REPLACE(sem_t*, sem_open, (const char* name, int flags, unsigned, unsigned value),
        OpenSemaphore(name, flags, value))
REPLACE(int, sem_close, (sem_t* semaphore), munmap(semaphore, sizeof(sem_t)))
REPLACE(int, sem_unlink, (const char* name), bfc_unlink(SharedFile("sem.", name).path))
REPLACE(int, connect, (int socket, const sockaddr_un* address, socklen_t size),
        Connect(socket, address, size))
// clang-format on

}  // namespace bfc::hollow
