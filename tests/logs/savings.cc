#include "tests/logs/savings.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/logs/dialects.h"

namespace bfc::testing {
namespace {

using Lines = std::vector<std::string>;

std::string TimeOf(size_t tick) {
  return absl::StrFormat("11:%02d:%02d.%06d", tick / 600, tick / 10 % 60,
                         tick % 10 * 99'991);
}

std::string LoggerPrefix(const Saving& saving, const Entry& entry, size_t tick,
                         size_t thread) {
  const std::string time = TimeOf(tick);
  const char severity = entry.severity;
  if (severity == 0) return "";
  if (entry.text.starts_with('[')) {
    return absl::StrCat("2023-09-05 ", time, "733 ");  // ONNX Runtime's own.
  }
  const char* path = "tensorflow/core/common_runtime/bfc_allocator.cc:1046] ";
  switch (saving.logger) {
    case Saving::Logger::kNone:
      return "";
    case Saving::Logger::kPath:
      return absl::StrFormat("%c %s", severity, path);
    case Saving::Logger::kDated:
      return absl::StrFormat("2023-09-05 %s: %c %s", time, severity, path);
    case Saving::Logger::kWindows:
      return absl::StrFormat("2023-09-05 %s: %c C:\\new\\%s", time, severity,
                             absl::StrReplaceAll(path, {{"/", "\\"}}));
    case Saving::Logger::kGlog:
      return absl::StrFormat("%c0905 %s %7d bfc_allocator.cc:1046] ", severity,
                             time, 5137 + thread);
    case Saving::Logger::kEpoch:
      break;
  }
  return absl::StrFormat("%c0000 00:00:%d.590903 %7d bfc_allocator.cc:46] ",
                         severity, 1798226083 + tick, 10172 + thread);
}

std::string LauncherPrefix(const Saving& saving, size_t tick, size_t line,
                           size_t rank) {
  switch (saving.launcher) {
    case Saving::Launcher::kNone:
      return "";
    case Saving::Launcher::kColab:
      return absl::StrFormat("Jun 11, 2020, 3:%02d:%02d PM | WARNING | ",
                             tick / 60 % 60, tick % 60);
    case Saving::Launcher::kKaggle:
      return absl::StrFormat("%.1fs\t%d\t", 95 + tick / 10.0, 90 + line);
    case Saving::Launcher::kNumbered:
      return absl::StrFormat("%6d\t", line + 1);
    case Saving::Launcher::kCompose:
      return absl::StrFormat("%strain-%d  |%s ",
                             saving.coloured ? "\x1b[36m" : "", rank + 1,
                             saving.coloured ? "\x1b[0m" : "");
    case Saving::Launcher::kKubernetes:
      return absl::StrFormat("[pod/train-%s/main] 2023-09-05T%s123Z ",
                             rank == 0 ? "7f9cx" : "b24qz", TimeOf(tick));
    case Saving::Launcher::kSlurm:
      return absl::StrFormat("%2d: ", rank * 10);
    case Saving::Launcher::kMpirun:
      return absl::StrFormat("[1,%d]<stderr>:", rank);
    case Saving::Launcher::kTorchrun:
      return absl::StrFormat("[rank%d]: ", rank);
    case Saving::Launcher::kUnheardOf:
      break;
  }
  return absl::StrFormat("{node=%s @ %s} ", rank == 0 ? "oak" : "elm",
                         TimeOf(tick));
}

Lines Wrapped(std::string_view line, const Saving& saving) {
  Lines pieces;
  while (saving.wrap != Saving::Wrap::kNone && line.size() > saving.width) {
    size_t size = saving.width;
    if (const size_t space = line.rfind(' ', size - 1);
        saving.wrap == Saving::Wrap::kBetweenWords &&
        space != std::string_view::npos) {
      size = space + 1;
    }
    pieces.emplace_back(line.substr(0, size));
    if (saving.wrap == Saving::Wrap::kTrimmed) {
      absl::StripTrailingAsciiWhitespace(&pieces.back());
    }
    line.remove_prefix(size);
  }
  pieces.emplace_back(line);
  return pieces;
}

Lines Launch(const std::vector<std::vector<Entry>>& writers,
             const Saving& saving, std::mt19937_64& random) {
  Lines lines;
  std::vector<size_t> done(writers.size());
  size_t left = 0;
  for (const auto& entries : writers) left += entries.size();
  for (size_t tick = 0; tick < left;) {
    const size_t writer =
        tick < writers.size() ? tick : random() % writers.size();
    if (done[writer] == writers[writer].size()) continue;
    const Entry& entry = writers[writer][done[writer]++];
    const size_t rank = saving.NamesRanks() ? writer : 0;
    std::string text = LoggerPrefix(saving, entry, ++tick, writer - rank);
    text += entry.text;
    if (saving.coloured && entry.severity != 'I') {
      text = absl::StrCat("\x1b[1;31m", text, "\x1b[m");
    }
    for (const std::string_view line : absl::StrSplit(text, '\n')) {
      for (const std::string& piece : saving.wrapped_first
                                          ? Wrapped(line, saving)
                                          : Lines{std::string(line)}) {
        lines.push_back(LauncherPrefix(saving, tick, lines.size(), rank) +
                        piece);
      }
    }
  }
  return lines;
}

std::string JsonString(std::string_view line) {
  return absl::StrCat("\"",
                      absl::StrReplaceAll(line, {{"\\", "\\\\"},
                                                 {"\"", "\\\""},
                                                 {"\t", "\\t"},
                                                 {"\r", "\\r"},
                                                 {"<", "\\u003c"},
                                                 {"\x1b", "\\u001b"}}),
                      "\\n\"");
}

std::string FileOf(const Lines& lines, Saving::File file) {
  std::string text;
  for (const std::string& line : lines) {
    if (file == Saving::File::kMarkdown) {
      absl::StrAppend(&text, "> ", absl::StrReplaceAll(line, {{"\t", "    "}}));
    } else if (file == Saving::File::kNotebook) {
      absl::StrAppend(&text, "      ", JsonString(line), ",");
    } else if (file == Saving::File::kJsonLines) {
      absl::StrAppend(&text, R"({"log":)", JsonString(line),
                      R"(,"stream":"stderr","time":12.5})");
    } else {
      text += line;
    }
    const bool windows =
        file == Saving::File::kCrlf || file == Saving::File::kUtf16;
    text += windows ? "\r\n" : "\n";
  }
  if (file == Saving::File::kMarkdown) {
    return absl::StrCat("### It stops\n\nThe card has 12 GB, and ",
                        std::string(150, '.'), "\n\n> ```\n", text,
                        "> ```\n\nWould a smaller batch help?\n");
  }
  if (file == Saving::File::kNotebook) {
    return absl::StrCat("{\n \"cells\": [{\"outputs\": [{\n  \"text\": [\n",
                        text, "  \"\"]}]}],\n \"nbformat\": 4\n}\n");
  }
  if (file != Saving::File::kUtf16) return text;
  std::string wide = "\xFF\xFE";
  for (const char c : text) wide += {c, '\0'};
  return wide;
}

}  // namespace

Saving Saving::Random(std::mt19937_64& random) {
  return {.logger = static_cast<Logger>(random() % 6),
          .launcher = static_cast<Launcher>(random() % 10),
          .wrap = static_cast<Wrap>(random() % 2 * (1 + random() % 3)),
          .width = 60 + random() % 100,
          .wrapped_first = random() % 3 == 0,
          .coloured = random() % 3 == 0,
          .progress_bars = random() % 3 == 0,
          .newest_first = random() % 4 == 0,
          .file = static_cast<File>(random() % 6)};
}

std::string Saving::Describe() const {
  return absl::StrFormat(
      "logger %d launcher %d wrap %d width %d wrapped_first %d coloured %d "
      "progress_bars %d newest_first %d file %d",
      logger, launcher, wrap, width, wrapped_first, coloured, progress_bars,
      newest_first, file);
}

std::string Save(const std::vector<std::vector<Entry>>& writers,
                 const Saving& saving, std::mt19937_64& random) {
  Lines lines = Launch(writers, saving, random);
  if (saving.newest_first) std::ranges::reverse(lines);
  Lines pieces;
  if (saving.progress_bars) {
    pieces.emplace_back("\r 10%|#  | 1/10 [00:10<01:30]\r 20%|## | 2/10");
  }
  for (std::string& line : lines) {
    for (std::string& piece : saving.wrapped_first ? Lines{std::move(line)}
                                                   : Wrapped(line, saving)) {
      pieces.push_back(std::move(piece));
    }
  }
  return FileOf(pieces, saving.file);
}

}  // namespace bfc::testing
