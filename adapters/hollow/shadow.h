// A copy-on-write view of the file system, kept in a scratch folder.
//
// The kernel stops a dry run from changing files. This lets the script go on
// all the same: what it writes goes to a shadow of the path, where it reads it
// back. Nothing here allocates, since a malloc may open files as it starts.
#ifndef BFC_ADAPTERS_HOLLOW_SHADOW_H_
#define BFC_ADAPTERS_HOLLOW_SHADOW_H_

#include <climits>

namespace bfc::hollow {

// Whether an absolute path is under $BFC_SCRATCH, which the script may change.
bool IsInScratch(const char* path);
// Whether an entry of a shadow folder marks a file as removed.
bool IsRemoved(int folder, const char* name);

// One path as the script names it. The paths returned are relative to the same
// folder, and last as long as this does. Operations return as system calls do.
class Place {
 public:
  Place(int folder, const char* path);
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;

  const char* ForReading() const;
  // Copies the real file first, if `flags` would change it.
  const char* ForOpening(int flags);
  // For a name that must be new. If it is not, the path is of what has it.
  const char* ForCreating();
  // The shadow of a folder that is real too, or null.
  const char* SecondListing() const;

  int MakeFolder(unsigned mode);
  int Remove(int flags);
  int RenameTo(Place& target, unsigned flags);

 private:
  enum class Shadow { kNone, kRemoved, kFile, kFolder };

  Shadow Look() const;
  bool Exists() const;
  bool MakeRoom();
  void HideReal();
  void HideRealEntries();

  int folder_;
  const char* given_;
  char shadow_[PATH_MAX];
  char* real_ = nullptr;  // The end of shadow_, or null if there is no shadow.
};

}  // namespace bfc::hollow

#endif  // BFC_ADAPTERS_HOLLOW_SHADOW_H_
