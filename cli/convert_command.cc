#include <algorithm>
#include <array>
#include <cstddef>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "allocator/state/state.h"
#include "cli/answer_json.h"
#include "cli/command.h"
#include "cli/conversion.h"
#include "cli/files.h"
#include "cli/text.h"
#include "dump/formats/encoding.h"
#include "dump/formats/lifetime_csv.h"
#include "dump/formats/memory_dump.h"
#include "dump/formats/parts/output_file.h"
#include "dump/formats/perfetto.h"
#include "dump/formats/trace_csv.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"

namespace bfc::cli {
namespace {

struct Format {
  std::string_view name;
  std::string_view title;
  Target target;
  Encoding encoding = Encoding::kBinary;  // For a dump.
};

constexpr std::string_view kFormatNames =
    "csv, chrome or minimalloc for a history; pb, pbtxt or json for a state";
constexpr std::array<Format, 7> kFormats = {{
    {"csv", "trace CSV", Target::kTrace},
    {"chrome", "Chrome trace JSON", Target::kChrome},
    {"perfetto", "Chrome trace JSON", Target::kChrome},
    {"minimalloc", "MiniMalloc CSV", Target::kMiniMalloc},
    {"pb", "a binary MemoryDump", Target::kDump, Encoding::kBinary},
    {"pbtxt", "a text MemoryDump", Target::kDump, Encoding::kText},
    {"json", "a JSON MemoryDump", Target::kDump, Encoding::kJson},
}};

const Format* Named(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &Format::name);
  return found == kFormats.end() ? nullptr : found;
}

const Format* DumpFormatFor(const std::string& path) {
  return std::ranges::find_if(kFormats, [&path](const Format& format) {
    return format.target == Target::kDump &&
           format.encoding == EncodingForPath(path);
  });
}

absl::Status Write(const History& history, Target target,
                   const std::string& path) {
  if (target == Target::kChrome) return WriteChromeTrace(history, path);
  if (target == Target::kMiniMalloc) return WriteLifetimeCsv(history, path);
  return WriteTraceCsv(history, path);
}

class ConvertCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Describe(
        "Write a history or a memory state in another format",
        "Without --to, the output's extension decides. A name that ends in .gz "
        "is\ncompressed.\n\nExamples:\n"
        "  bfc convert snapshot.pickle -o trace.csv\n"
        "  bfc convert train.log -o oom.pb\n"
        "  bfc convert trace.csv -o perfetto.json --to chrome");
    flags.Argument("IN", input_,
                   "Any file that analyze reads; - is standard input");
    flags.RequiredOption("-o,--output", "OUT", output_,
                         "The file to write; - is standard output");
    flags.Option("--to", "FORMAT", to_, std::string(kFormatNames));
    selection_.DeclareAllocator(flags);
    selection_.DeclareReport(flags);
  }

  absl::StatusOr<Outcome> Run(Output output) override {
    if (absl::Status status = CheckFlags(output); !status.ok()) return status;
    const absl::StatusOr<Contents> contents = Load(input_);
    if (!contents.ok()) return contents.status();
    const absl::StatusOr<Format> format = ChooseFormat(*contents);
    if (!format.ok()) return format.status();
    const absl::StatusOr<Conversion> conversion =
        format->target == Target::kDump ? ConvertState(*contents, *format)
                                        : ConvertHistory(*contents, *format);
    if (!conversion.ok()) return conversion.status();

    if (output == Output::kJson) {
      PrintConversionJson(*conversion);
      return Outcome::kAnswered;
    }
    std::ostream& out = output_ == "-" ? std::cerr : std::cout;
    out << Paragraph(absl::StrFormat(
        "Wrote %s to %s as %s.%s", conversion->summary,
        output_ == "-" ? "standard output" : output_, format->title,
        conversion->losses.empty() ? "" : " It cannot hold:"));
    for (const std::string& loss : conversion->losses) {
      out << Paragraph(loss, "  - ");
    }
    return Outcome::kAnswered;
  }

 private:
  absl::Status CheckFlags(Output output) {
    if (to_) absl::AsciiStrToLower(&*to_);
    if (to_ && !Named(*to_)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "--to %s: there is no such format; choose %s", *to_, kFormatNames));
    }
    if (selection_.names_history() && selection_.names_state()) {
      return absl::InvalidArgumentError(
          "--allocator picks a history and --report a state; give only one");
    }
    if (output_ != "-") return RefuseToOverwrite(output_, {input_});
    if (output == Output::kText) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "--json and -o - both need standard output");
  }

  absl::StatusOr<Format> ChooseFormat(const Contents& contents) const {
    if (to_) return *Named(*to_);
    const std::string extension = ExtensionOf(output_);
    if (extension == ".csv") return *Named("csv");
    const bool has_state = !contents.states.empty();
    const bool has_history = !contents.histories.empty();
    const bool looks_like_dump =
        extension == ".pb" || EncodingForPath(output_) != Encoding::kBinary;
    if (looks_like_dump && !has_state && has_history) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s holds a history, and a %s file is for a state. Write to a .csv "
          "file, add --to chrome for Perfetto, or make a state with `bfc "
          "replay --dump`",
          input_, extension));
    }
    if (looks_like_dump || !has_history || selection_.names_state()) {
      return *DumpFormatFor(output_);
    }
    if (!has_state || selection_.names_history()) return *Named("csv");
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s holds both a history and a state; choose with --to: %s", input_,
        kFormatNames));
  }

  absl::StatusOr<Conversion> ConvertState(const Contents& contents,
                                          const Format& format) const {
    if (selection_.names_history()) {
      return absl::InvalidArgumentError(
          "--allocator picks a history; pick a state with --report N");
    }
    const absl::StatusOr<size_t> index = selection_.PickState(contents, input_);
    if (!index.ok()) return index.status();
    const State& state = contents.states[*index];
    absl::Status status = WriteMemoryDump(state, output_, format.encoding);
    if (!status.ok()) return status;
    Conversion conversion = {
        output_, format.name,
        "a state of " + Counted(state.chunks.size(), "chunk"), LossesOf(state)};
    if (!contents.histories.empty()) {
      conversion.losses.emplace_back("the history that the input also has");
    }
    return conversion;
  }

  absl::StatusOr<Conversion> ConvertHistory(const Contents& contents,
                                            const Format& format) const {
    if (selection_.names_state()) {
      return absl::InvalidArgumentError(
          "--report picks a state; pick a history with --allocator NAME");
    }
    const absl::StatusOr<size_t> index =
        selection_.PickHistory(contents, input_);
    if (!index.ok()) return index.status();
    const History& history = contents.histories[*index];
    absl::Status status = Write(history, format.target, output_);
    if (!status.ok()) return status;
    Conversion conversion = {
        output_, format.name,
        "a history of " + Counted(history.events.size(), "event"),
        LossesOf(history, format.target)};
    if (!contents.states.empty()) {
      conversion.losses.emplace_back("the state that the input also has");
    }
    return conversion;
  }

  std::string input_;
  std::string output_;
  std::optional<std::string> to_;
  Selection selection_;
};

}  // namespace

std::unique_ptr<Command> NewConvertCommand() {
  return std::make_unique<ConvertCommand>();
}

}  // namespace bfc::cli
