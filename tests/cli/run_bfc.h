// Runs the built command, as a user would.
#ifndef BFC_TESTS_CLI_RUN_BFC_H_
#define BFC_TESTS_CLI_RUN_BFC_H_

#include <filesystem>
#include <string>

namespace bfc {

struct Ran {
  int status = 0;
  std::string out;
  std::string err;
};

// An empty folder to run commands in. File names are relative to it.
class Workspace {
 public:
  Workspace();

  // `line` is for the shell, where `bfc` is the command and $DATA is the root
  // of the test's data.
  Ran Run(const std::string& line) const;

  void Write(const std::string& name, const std::string& bytes) const;
  std::string Read(const std::string& name) const;
  bool Has(const std::string& name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace bfc

#endif  // BFC_TESTS_CLI_RUN_BFC_H_
