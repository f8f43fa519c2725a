#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "dump/formats/parts/csv_cell.h"
#include "dump/formats/trace_csv.h"

namespace bfc {
namespace {

std::string LacksOf(const History& history) {
  std::vector<std::string_view> lacks;
  if (history.frees_unknown) lacks.push_back(kLacksFrees);
  if (history.hides_live_at_start) lacks.push_back(kLacksOlderBuffers);
  if (history.cut) lacks.push_back(kLacksEarlierEvents);
  return absl::StrJoin(lacks, " and ");
}

Event EventOf(const FailedRequest& failure) {
  return {
      .step = failure.step, .stream = failure.stream, .thread = failure.thread};
}

TraceColumns ColumnsOf(const History& history, bool lacks) {
  TraceColumns columns = {.lacks = lacks};
  const auto widen = [&columns](const Event& event, const Buffer& buffer) {
    columns.alignment |= buffer.alignment != 0;
    columns.stream |= event.stream != kNoStream;
    columns.thread |= event.thread != 0;
  };
  for (const Event& event : history.events) {
    widen(event, history.buffers[event.buffer]);
  }
  for (const FailedRequest& failure : history.failures) {
    widen(EventOf(failure), failure.request);
  }
  return columns;
}

TraceRow RowOf(const History& history, const Event& event,
               const Buffer& buffer) {
  TraceRow row = {
      .kind = event.kind,
      .id = event.buffer + uint64_t{1},
      .bytes = buffer.bytes,
      .alignment = buffer.alignment,
      .thread = event.thread,
      .resized = buffer.resized && event.kind == Event::Kind::kAllocate};
  const bool stepless =
      event.kind == Event::Kind::kLiveAtStart && event.step == 0;
  if (history.has_steps && !stepless) row.step = event.step;
  if (event.stream != kNoStream) row.stream = event.stream;
  return row;
}

}  // namespace

absl::StatusOr<TraceWriter> TraceWriter::Create(
    const std::string& path, TraceColumns columns,
    OutputFile::Unfinished unfinished) {
  absl::StatusOr<OutputFile> file = OutputFile::Create(path, unfinished);
  if (!file.ok()) return file.status();
  file->Write(absl::StrCat(
      "op,id,bytes,step,name", columns.alignment ? ",alignment" : "",
      columns.stream ? ",stream" : "", columns.thread ? ",thread" : "",
      columns.lacks ? ",lacks" : "", "\n"));
  return TraceWriter(*std::move(file), columns);
}

std::string TraceWriter::CellOf(std::string_view text) {
  std::string cell;
  AppendCell(cell, text);
  return cell;
}

// A recorder writes a row for every call, so this builds them in place.
[[gnu::flatten]] void TraceWriter::Write(const TraceRow& row) {
  constexpr size_t kLongestNumber = 20;
  const size_t longest = 8 * (kLongestNumber + 2) + row.id_cell.size() +
                         row.name_cell.size() + row.lacks.size();
  if (rows_.size() - used_ < longest) {
    PassOn();
    rows_.resize(std::max<size_t>(longest, 64 << 10));
  }
  char* end = rows_.data() + used_;
  const auto number = [&end](bool given, auto value) {
    *end++ = ',';
    if (!given) return;
    if (static_cast<uint64_t>(value) < 10) {
      *end++ = static_cast<char>('0' + value);
    } else {
      end = std::to_chars(end, end + kLongestNumber, value).ptr;
    }
  };
  const auto text = [&end](std::string_view cell) {
    if (!cell.empty()) end = std::ranges::copy(cell, end).out;
  };
  const bool born = row.kind != Event::Kind::kFree;
  *end++ = row.failed                           ? 'x'
           : row.resized                        ? 'r'
           : !born                              ? 'f'
           : row.kind == Event::Kind::kAllocate ? 'a'
                                                : 'b';
  number(!row.failed && row.id_cell.empty(), row.id);
  text(row.id_cell);
  number(born, row.bytes);
  number(row.step.has_value(), row.step.value_or(0));
  *end++ = ',';
  if (born) text(row.name_cell);
  if (columns_.alignment) number(born && row.alignment != 0, row.alignment);
  if (columns_.stream) number(row.stream.has_value(), row.stream.value_or(0));
  if (columns_.thread) number(true, row.thread);
  if (columns_.lacks) {
    *end++ = ',';
    text(row.lacks);
  }
  *end++ = '\n';
  used_ = end - rows_.data();
}

void TraceWriter::PassOn() {
  file_.Write({rows_.data(), std::exchange(used_, 0)});
}

void TraceWriter::Flush() {
  PassOn();
  file_.Flush();
}

absl::Status TraceWriter::Commit() {
  PassOn();
  return file_.Commit();
}

absl::Status WriteTraceCsv(const History& history, const std::string& path) {
  std::string lacks = LacksOf(history);
  absl::StatusOr<TraceWriter> writer =
      TraceWriter::Create(path, ColumnsOf(history, !lacks.empty()));
  if (!writer.ok()) return writer.status();
  std::vector<std::string> names(history.names.size());
  std::ranges::transform(history.names, names.begin(), TraceWriter::CellOf);
  const auto write = [&](TraceRow row, const Buffer& buffer) {
    row.name_cell = names[buffer.name];
    row.lacks = lacks;
    writer->Write(row);
    lacks.clear();
  };

  auto failure = history.failures.begin();
  for (size_t i = 0; i <= history.events.size(); ++i) {
    for (; failure != history.failures.end() && failure->events == i;
         ++failure) {
      TraceRow row = RowOf(history, EventOf(*failure), failure->request);
      row.failed = true;
      write(row, failure->request);
    }
    if (i == history.events.size() || i == history.fatal_event ||
        history.BeginsResize(i))
      continue;
    const Event& event = history.events[i];
    TraceRow row = RowOf(history, event, history.buffers[event.buffer]);
    const std::string id = history.ids.empty()
                               ? ""
                               : TraceWriter::CellOf(history.ids[event.buffer]);
    row.id_cell = id;
    write(row, history.buffers[event.buffer]);
  }
  return writer->Commit();
}

}  // namespace bfc
