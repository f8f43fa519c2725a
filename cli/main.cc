#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <iostream>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "allocator/base/byte_size.h"
#include "allocator/base/version.h"
#include "cli/command.h"
#include "cli/text.h"

namespace bfc::cli {
namespace {

using Commands = std::vector<std::pair<std::string, std::unique_ptr<Command>>>;

Commands AllCommands() {
  Commands commands;
  commands.emplace_back("analyze", NewAnalyzeCommand());
  commands.emplace_back("replay", NewReplayCommand());
  commands.emplace_back("fit", NewFitCommand());
  commands.emplace_back("view", NewViewCommand());
  commands.emplace_back("bench", NewBenchCommand());
  commands.emplace_back("diff", NewDiffCommand());
  commands.emplace_back("convert", NewConvertCommand());
  return commands;
}

class ParserFlags final : public Flags {
 public:
  explicit ParserFlags(CLI::App& app) : app_(app) {}

  void Describe(const std::string& summary,
                const std::string& footer) override {
    app_.description(summary)->footer(footer);
  }
  void Argument(const std::string& name, std::string& value,
                const std::string& help) override {
    RequiredOption(name, "", value, help);
  }
  void Arguments(const std::string& name, std::vector<std::string>& values,
                 const std::string& help) override {
    app_.add_option(name, values, help)->type_name("")->required();
  }
  void Option(const std::string& names, const std::string& type,
              std::optional<std::string>& value,
              const std::string& help) override {
    Add(names, type, help, [&value](const std::string& text) { value = text; });
  }
  void RequiredOption(const std::string& names, const std::string& type,
                      std::string& value, const std::string& help) override {
    Add(names, type, help, [&value](const std::string& text) {
      value = text;
    })->required();
  }
  void RepeatedOption(const std::string& names, const std::string& type,
                      std::vector<std::string>& values,
                      const std::string& help) override {
    Add(names, type, help, [&values](const std::string& text) {
      values.push_back(text);
    })->trigger_on_parse();
  }
  void Size(const std::string& names, std::optional<uint64_t>& value,
            const std::string& help) override {
    Add(names, "SIZE", help, [&value, names](const std::string& text) {
      const absl::StatusOr<uint64_t> size = ParseSize(text);
      if (!size.ok()) {
        throw CLI::ValidationError(names, std::string(size.status().message()));
      }
      value = *size;
    });
  }
  void Number(const std::string& names, std::optional<int>& value,
              const std::string& help) override {
    Add(names, "N", help, [&value, names](const std::string& text) {
      if (!absl::SimpleAtoi(text, &value.emplace()) || *value < 1) {
        throw CLI::ValidationError(
            names, "\"" + text + "\" is not a whole number from 1 up");
      }
    });
  }
  void Switch(const std::string& names, bool& value,
              const std::string& help) override {
    app_.add_flag(names, value, help);
  }

 private:
  CLI::Option* Add(const std::string& names, const std::string& type,
                   const std::string& help,
                   const std::function<void(const std::string&)>& store) {
    return app_.add_option_function<std::string>(names, store, help)
        ->type_name(type);
  }

  CLI::App& app_;
};

int Fail(std::string_view message) {
  Warn(message);
  return 2;
}

// `bazel run` starts us among the runfiles, and says where the caller stood.
void ReturnToCallersDirectory() {
  const char* directory = std::getenv("BUILD_WORKING_DIRECTORY");
  std::error_code ignored;
  if (directory != nullptr &&
      absl::StrContains(std::filesystem::current_path(ignored).string(),
                        ".runfiles")) {
    std::filesystem::current_path(directory, ignored);
  }
}

// The Python package's own `bfc` serves these, and hands the rest to us.
bool NeedsPython(std::string_view command) {
  return command == "run" || command == "dry-run";
}

int Main(int argc, char** argv) {
  if (argc > 1 && NeedsPython(argv[1])) {
    return Fail(absl::StrCat(
        "`bfc ", argv[1],
        "` comes with the Python package, and this is the standalone program.\n"
        "With your job's Python, run `pip install .` in bfc's checkout, or\n"
        "`pip install git+URL` with its address. Then use `python -m bfc ",
        argv[1], "`."));
  }
  CLI::App app(
      "Explains why a job ran out of memory, and replays its allocations to "
      "find out what would fit.",
      "bfc");
  const std::string version = absl::StrCat("bfc ", kVersion);
  app.set_version_flag("--version", version);
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  app.footer(
      "Start with `bfc analyze FILE`; `bfc COMMAND --help` says more.\n"
      "Exit status: 0 answered, 1 a gate that you asked for failed, 2 bad "
      "input or usage.");

  bool json = false;
  const std::string json_help = "Print one JSON object instead of text";
  app.add_flag("--json", json, json_help);
  const Commands commands = AllCommands();
  for (const auto& [name, command] : commands) {
    CLI::App& subcommand = *app.add_subcommand(name);
    ParserFlags flags(subcommand);
    command->Declare(flags);
    subcommand.add_flag("--json", json, json_help);
    subcommand.set_version_flag("--version", version);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    return Fail(absl::StrCat(
        absl::StripPrefix(error.what(), "bfc: "), "\nSee `bfc ",
        chosen.empty() ? "" : chosen[0]->get_name() + " ", "--help`."));
  }

  ReturnToCallersDirectory();
  for (const auto& [name, command] : commands) {
    if (!app.got_subcommand(name)) continue;
    const absl::StatusOr<Outcome> outcome =
        command->Run(json ? Output::kJson : Output::kText);
    if (!outcome.ok()) return Fail(outcome.status().message());
    if (!std::cout.flush()) return Fail("cannot write to standard output");
    return static_cast<int>(*outcome);
  }
  std::cerr << app.help();
  return 2;
}

}  // namespace
}  // namespace bfc::cli

int main(int argc, char** argv) {
  try {
    return bfc::cli::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    return bfc::cli::Fail("this machine has too little memory for the input");
  }
}
