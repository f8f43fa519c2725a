#include "tests/cli/run_bfc.h"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "absl/strings/str_cat.h"

namespace bfc {

namespace fs = std::filesystem;

Workspace::Workspace() {
  static int count = 0;
  folder_ = fs::path(std::getenv("TEST_TMPDIR")) / absl::StrCat(++count);
  fs::create_directories(folder_);
}

Ran Workspace::Run(const std::string& line) const {
  setenv("DATA", fs::current_path().c_str(), /*overwrite=*/1);
  setenv("FOLDER", folder_.c_str(), /*overwrite=*/1);
  const int status =
      std::system(absl::StrCat(R"(PATH="$DATA:$PATH"; cd "$FOLDER" && ()", line,
                               ") </dev/null >../out 2>../err")
                      .c_str());
  return {WEXITSTATUS(status), Read("../out"), Read("../err")};
}

void Workspace::Write(const std::string& name, const std::string& bytes) const {
  fs::create_directories((folder_ / name).parent_path());
  std::ofstream(folder_ / name, std::ios::binary) << bytes;
}

std::string Workspace::Read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(folder_ / name, std::ios::binary).rdbuf();
  return bytes.str();
}

bool Workspace::Has(const std::string& name) const {
  return fs::exists(folder_ / name);
}

}  // namespace bfc
