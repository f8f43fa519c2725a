// What a subcommand of bfc is. To add one, write a file that defines its
// factory, declare that here and list it in main.cc.
#ifndef BFC_CLI_COMMAND_H_
#define BFC_CLI_COMMAND_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace bfc::cli {

// Binds a command's arguments to its members. Only main.cc sees the parser,
// which is slow to compile.
class Flags {
 public:
  virtual ~Flags() = default;

  // `summary` is one line; `footer` follows the flags in the help.
  virtual void Describe(const std::string& summary,
                        const std::string& footer) = 0;

  // Positional arguments, which are required.
  virtual void Argument(const std::string& name, std::string& value,
                        const std::string& help) = 0;
  virtual void Arguments(const std::string& name,
                         std::vector<std::string>& values,
                         const std::string& help) = 0;

  // `names` is like "-o,--output", and `type` like "FILE".
  virtual void Option(const std::string& names, const std::string& type,
                      std::optional<std::string>& value,
                      const std::string& help) = 0;
  virtual void RequiredOption(const std::string& names, const std::string& type,
                              std::string& value, const std::string& help) = 0;
  // May be given any number of times, with one value each.
  virtual void RepeatedOption(const std::string& names, const std::string& type,
                              std::vector<std::string>& values,
                              const std::string& help) = 0;
  // Like "1.5GiB".
  virtual void Size(const std::string& names, std::optional<uint64_t>& value,
                    const std::string& help) = 0;
  // A whole number from 1 up.
  virtual void Number(const std::string& names, std::optional<int>& value,
                      const std::string& help) = 0;
  virtual void Switch(const std::string& names, bool& value,
                      const std::string& help) = 0;
};

// The values are exit statuses. An error is printed, and exits with 2.
enum class Outcome : uint8_t { kAnswered = 0, kGateFailed = 1 };

// Under --json, a command prints one object on standard output and no more.
enum class Output : uint8_t { kText, kJson };

class Command {
 public:
  virtual ~Command() = default;
  virtual void Declare(Flags& flags) = 0;
  virtual absl::StatusOr<Outcome> Run(Output output) = 0;
};

std::unique_ptr<Command> NewAnalyzeCommand();
std::unique_ptr<Command> NewReplayCommand();
std::unique_ptr<Command> NewFitCommand();
std::unique_ptr<Command> NewViewCommand();
std::unique_ptr<Command> NewBenchCommand();
std::unique_ptr<Command> NewDiffCommand();
std::unique_ptr<Command> NewConvertCommand();

}  // namespace bfc::cli

#endif  // BFC_CLI_COMMAND_H_
