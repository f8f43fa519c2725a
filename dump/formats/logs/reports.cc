#include "dump/formats/logs/reports.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/arenas.h"
#include "dump/formats/logs/clues.h"
#include "dump/formats/logs/copies.h"
#include "dump/formats/logs/dump.h"
#include "dump/formats/logs/order.h"
#include "dump/formats/logs/records.h"
#include "dump/formats/logs/secondary_messages.h"
#include "dump/formats/logs/traceback.h"
#include "dump/formats/logs/wordings.h"
#include "dump/formats/parts/limits.h"
#include "dump/model/contents.h"
#include "dump/model/tags.h"

namespace bfc::internal::logs {
namespace {

using Form = Message::Form;
using Telling = Message::Telling;

// How many reports back a message may find the failure that it repeats.
constexpr size_t kMemory = 1024;
// The same figures this many seconds later are another failure.
constexpr double kSecondsToRetell = 30;
// So short a text is a paste, chosen for the error that it shows.
constexpr uint64_t kLinesOfAPaste = 4;

constexpr auto kTellingFigures =
    std::to_array({&Figures::bytes_in_use, &Figures::free_bytes,
                   &Figures::pool_bytes, &Figures::room_bytes,
                   &Figures::device_bytes, &Figures::device_free_bytes});

auto Fullness(const Message& message) {
  const State& state = *message.state;
  return std::tuple(
      !message.cut,
      std::ranges::count_if(
          kTellingFigures,
          [&state](auto figure) { return (state.stated.*figure).has_value(); }),
      state.circumstances.listed_buffers.size());
}

struct Report {
  uint32_t process = 0;

  std::unique_ptr<Dump> dump;
  Place place;               // Of the dump's last line.
  bool interrupted = false;  // It began before its writer's last dump ended.
  bool mixed = false;        // Lines of both dumps followed.

  // The fullest message about it, and the ways in which it has been told.
  const Message* message = nullptr;
  std::optional<State> state;  // From that message, if there is no dump.
  bool logged = false;
  bool raised = false;
  double clock = -1;  // Of its last telling.
  Clues clues;        // Of all its tellings.
  const State* fullest_traceback = nullptr;
  bool pictured_full = false;
  std::vector<const Message*> warnings;

  std::optional<ByteRange> Request() const {
    if (!dump) return message->state->stated.failed_request_bytes;
    return dump->header ? dump->header->request : dump->request;
  }
};

// Whether `message` may tell of the same failure as `report`.
bool Concerns(const Message& message, const Report& report) {
  const Figures& figures = message.state->stated;
  const std::optional<ByteRange> request = report.Request();
  if (!request || !Overlap(*request, *figures.failed_request_bytes)) {
    return false;
  }
  if (report.dump) return message.form <= Form::kXla;
  const Message& known = *report.message;
  if (message.form != known.form) return false;
  if (message.form != Form::kShort) {
    return figures.room_bytes == known.state->stated.room_bytes;
  }
  const bool partial = message.cut || known.cut;
  const std::string& device = known.state->origin;
  return (partial || message.wording == known.wording) &&
         (message.state->origin == device || message.state->origin.empty() ||
          device.empty()) &&
         std::ranges::all_of(kTellingFigures, [&](auto figure) {
           const std::optional<ByteRange>& told = known.state->stated.*figure;
           return partial ? Overlap((figures.*figure).value_or(kAnything),
                                    told.value_or(kAnything))
                          : figures.*figure == told;
         });
}

// A failure is logged once and raised once, so a second of either is another.
bool Repeats(const Message& message, const Report& report) {
  if (report.dump || message.telling == Telling::kEcho ||
      message.telling == Telling::kRaised || message.form == Form::kTensor) {
    return true;
  }
  return message.telling == Telling::kLogged ? !report.logged : !report.raised;
}

// Whether any process writes again after another has. If none does, their
// prefixes need not be trusted: they may differ only by some slow clock.
bool ProcessesInterleave(const Log& log) {
  size_t turns = 0;
  uint32_t writing = log.processes.size();
  for (const Record& record : log.records) {
    turns += std::exchange(writing, record.process) != record.process;
  }
  return turns > log.processes.size();
}

class Gatherer {
 public:
  explicit Gatherer(const Log& log)
      : log_(log),
        interleaved_(ProcessesInterleave(log)),
        is_list_(log.setting.lines == log.records.size() &&
                 std::ranges::all_of(log.records, &Record::As<Message>)) {}

  void Add(const Record& record) {
    if (const auto* message = record.As<Message>()) {
      if (message->wording && message->wording->role != Role::kFailure) {
        secondary_.Add(record);
      } else {
        AddMessage(record, *message);
      }
    } else if (const auto* line = record.As<ArenaLine>()) {
      arenas_[record.process].Add(*line);
    } else if (record.As<Tolerated>()) {
      ++tolerated_;
    } else if (const std::optional<Place> place = PlaceOf(record);
               place && place->stage <= Stage::kLateHeader) {
      AddToDump(record, *place);
    }
  }

  size_t size() const { return reports_.size(); }

  void Finish(Contents& contents) && {
    std::vector<SecondaryMessages::Told> failures;
    for (Report& report : reports_) {
      if (report.dump && !report.dump->header && !report.dump->HasFigures() &&
          !report.message) {
        continue;
      }
      failures.emplace_back(report.process, Finish(report));
    }
    const Setting& setting = log_.setting;
    const bool ended_badly =
        setting.died || (setting.lines <= kLinesOfAPaste && tolerated_ == 0);
    secondary_.AddFailures(log_, ended_badly, failures);
    if (failures.empty()) {
      if (std::optional<State> guess = log_.guess.Failure(ended_badly)) {
        setting.Describe(guess->circumstances);
        contents.states.push_back(*std::move(guess));
      }
    }
    for (auto& [process, state] : failures) {
      const std::string& label = log_.processes[process];
      const bool has_both = !label.empty() && !state.origin.empty();
      state.origin = absl::StrCat(label, has_both ? " " : "", state.origin);
      setting.Describe(state.circumstances);
      contents.states.push_back(std::move(state));
    }
    AddNotes(contents);
  }

 private:
  using Writer = std::pair<uint32_t, uint32_t>;

  Writer WriterOf(const Record& record) const {
    return {interleaved_ ? record.process : 0, record.thread};
  }

  static bool Continues(const Report& report, const Record& record,
                        Place place) {
    if (place.stage == Stage::kHeader || place < report.place) return false;
    const std::optional<Header>& header = report.dump->header;
    if (place.stage == Stage::kLateHeader) return !header;
    const auto* bin_for = record.As<BinFor>();
    return !bin_for || !header || Overlap(header->request, bin_for->request);
  }

  void AddToDump(const Record& record, Place place) {
    Report*& report = writing_[WriterOf(record)];
    const bool is_header = record.As<Header>() != nullptr;
    if (report && report->mixed && !is_header) return;
    if (!report || !Continues(*report, record, place)) {
      if (report && report->interrupted && !is_header) {
        // Threads that print no id: no line can be told to be either's.
        *report->dump = {.header = report->dump->header,
                         .allocator = report->dump->allocator};
        report->mixed = true;
        return;
      }
      // Alone, a picture could be any row of stars.
      if (place.stage == Stage::kPicture) return;
      const bool interrupts = report && place.stage == Stage::kHeader &&
                              report->place.stage < Stage::kPicture;
      report = &reports_.emplace_back(Report{.process = record.process,
                                             .dump = std::make_unique<Dump>(),
                                             .interrupted = interrupts});
      report->warnings = secondary_.TakeWarnings(record.process);
    }
    report->dump->Add(record);
    report->place = place;
    if (const auto* picture = record.As<Picture>()) {
      report->pictured_full = picture->full;
    }
    has_dump_ |= report->dump->header || report->dump->HasFigures();
  }

  // Programs log, wrap and raise one error many times over, and its figures
  // are too fine to recur by chance.
  bool Retells(const Record& record, const Message& message,
               const Report& report) const {
    const Message& known = *report.message;
    if (message.telling == Telling::kEcho || known.telling == Telling::kEcho) {
      return true;
    }
    if (AreRanks(log_, record.process, report.process)) return false;
    if (message.cut || known.cut) return true;
    if (record.clock >= 0 && report.clock >= 0) {
      return std::abs(record.clock - report.clock) < kSecondsToRetell;
    }
    // PyTorch's errors and no other line are a list, such as grep makes.
    return !is_list_ ||
           !message.state->circumstances.clues.Has(Clue::kRequestIsSegment) ||
           message.telling != Telling::kRaised ||
           known.telling != Telling::kRaised || record.clock != report.clock;
  }

  // The report that a message is about, if it is not the first word of one.
  Report* Repeated(const Record& record, const Message& message) {
    // A spoilt prefix may have put its other telling under another process.
    const bool crosses_processes =
        message.telling != Telling::kUnclear || message.form == Form::kShort;
    Report* found = nullptr;
    const size_t oldest = reports_.size() - std::min(reports_.size(), kMemory);
    for (size_t i = reports_.size(); i > oldest; --i) {
      Report& report = reports_[i - 1];
      if (!Concerns(message, report) ||
          !(message.form == Form::kShort ? Retells(record, message, report)
                                         : Repeats(message, report))) {
        continue;
      }
      if (report.process == record.process) return &report;
      if (!found && (report.dump || crosses_processes)) found = &report;
    }
    if (found || message.form > Form::kXla) return found;
    // The error that follows a dump is about it, whatever size it names.
    const auto last = writing_.find(WriterOf(record));
    const bool follows_dump = last != writing_.end() && last->second &&
                              !last->second->message && has_dump_;
    return follows_dump ? last->second : nullptr;
  }

  void AddMessage(const Record& record, const Message& message) {
    has_bfc_error_ |= message.form == Form::kShort &&
                      message.state->framework == Framework::kBfc;
    // TensorFlow passes on the failure of an allocator that is not its own.
    if (has_bfc_error_ && message.state->allocator_name == "bfc") return;
    Report* report = Repeated(record, message);
    const bool is_new = report == nullptr;
    if (is_new) {
      // It may name any of the failures before it.
      if (message.form == Form::kTensor && has_dump_) return;
      report = &reports_.emplace_back(Report{.process = record.process});
      report->warnings = secondary_.TakeWarnings(record.process);
    }
    report->clock = record.clock;
    report->clues.Add(message.state->circumstances.clues);
    if (!report->fullest_traceback ||
        message.state->failed_stack > report->fullest_traceback->failed_stack) {
      report->fullest_traceback = message.state.get();
    }
    if (message.telling != Telling::kEcho) {
      const bool logged = message.telling == Telling::kLogged ||
                          (message.telling == Telling::kUnclear && is_new);
      (logged ? report->logged : report->raised) = true;
    }
    if (report->message && Fullness(*report->message) >= Fullness(message))
      return;
    report->message = &message;
    if (report->dump) return;
    report->state = *message.state;
    if (message.form == Form::kOnnxRuntime) {
      arenas_[record.process].Describe(log_.names, *report->state);
    }
  }

  // The error after a dump can give what a cut or a rounded header did not.
  static void Complete(State& state, const Message& message) {
    const State& told = *message.state;
    if (told.framework != Framework::kUnknown) state.framework = told.framework;
    if (!told.circumstances.listed_buffers.empty()) {
      state.circumstances.listed_buffers = told.circumstances.listed_buffers;
    }
    state.circumstances.function_bytes = told.circumstances.function_bytes;
    if (!state.allocator_name) state.allocator_name = told.allocator_name;
    std::optional<ByteRange>& request = state.stated.failed_request_bytes;
    const ByteRange asked = *told.stated.failed_request_bytes;
    if (!request || (asked.exact() && Overlap(*request, asked)))
      request = asked;
  }

  State Finish(Report& report) {
    State state;
    if (report.dump) {
      const bool has_figures = report.dump->HasFigures();
      const bool has_header = report.dump->header.has_value();
      state = StateOf(std::move(*report.dump), log_.names);
      if (report.message) Complete(state, *report.message);
      mixed_ += report.mixed;
      cut_lists_ += has_figures && !state.complete;
      headless_ += !has_header;
    } else {
      state = std::move(*report.state);
      if (state.framework == Framework::kUnknown &&
          report.message->form == Form::kXla) {
        state.framework = Framework::kJax;
      }
      cut_messages_ += report.message->cut;
    }
    state.circumstances.clues.Add(report.clues);
    if (report.fullest_traceback) {
      KeepFullerTraceback(*report.fullest_traceback, state);
    }
    if (report.pictured_full) AddTags("pictured_full", state.circumstances);
    SecondaryMessages::Explain(report.warnings, state);
    if (!state.stated.failed_request_bytes) {
      state.circumstances.meaning =
          "This is part of the dump that the allocator prints when a request "
          "fails, but the line that names the request is missing.";
    }
    return state;
  }

  void AddNotes(Contents& contents) const {
    const auto note = [&](size_t count, std::string_view text) {
      if (count == 0) return;
      const size_t total = contents.states.size();
      contents.notes.push_back(
          absl::StrCat(total == 1 ? "The log"
                                  : absl::StrCat("For ", count, " of ", total,
                                                 " failures, the log"),
                       " ", text));
    };
    note(cut_lists_,
         "has a cut or damaged list of chunks; the figures come from what "
         "is left.");
    note(headless_, "lacks the line that names the failed request.");
    note(cut_messages_, "has only part of the message.");
    note(mixed_,
         "mixes the lines of several dumps, with no rank or thread id to tell "
         "them apart. Set TF_BFC_MEMORY_DUMP=PREFIX to get a file for each.");
    if (contents.states.empty()) AddWarnings(contents);
  }

  // For a log that names no failure.
  void AddWarnings(Contents& contents) const {
    std::vector<std::string> sentences = secondary_.LooseWarnings();
    const bool is_harmless = sentences.empty() && !log_.setting.died;
    if (tolerated_ > 0) {
      sentences.push_back(absl::StrCat(
          "The log warns of ", tolerated_,
          tolerated_ == 1 ? " request" : " requests",
          " for memory that the program could do without",
          log_.setting.died ? "." : "; it may run faster with more."));
    } else if (!arenas_.empty()) {
      sentences.emplace_back("The log shows ONNX Runtime's arenas growing.");
    }
    if (sentences.empty()) return;
    contents.notes.push_back(absl::StrCat(
        is_harmless ? "Nothing failed. "
        : log_.setting.died
            ? "The job met an error or was killed, but the log names no failed "
              "allocation. Read its last error: a library may have found no "
              "memory outside the pool, or the machine no RAM. "
            : "The log names no failed allocation. ",
        absl::StrJoin(sentences, " ")));
  }

  const Log& log_;
  const bool interleaved_;
  const bool is_list_;
  std::deque<Report> reports_;
  absl::flat_hash_map<Writer, Report*> writing_;
  absl::flat_hash_map<uint32_t, Arenas> arenas_;
  SecondaryMessages secondary_;
  bool has_dump_ = false;
  bool has_bfc_error_ = false;

  size_t tolerated_ = 0;
  size_t cut_lists_ = 0;
  size_t cut_messages_ = 0;
  size_t headless_ = 0;
  size_t mixed_ = 0;
};

}  // namespace

absl::Status AddReports(const Log& log, Contents& contents) {
  Gatherer gatherer(log);
  for (const Record& record : log.records) {
    gatherer.Add(record);
    if (gatherer.size() > kFailureLimit.most) return kFailureLimit.Exceeded();
  }
  std::move(gatherer).Finish(contents);
  return absl::OkStatus();
}

}  // namespace bfc::internal::logs
