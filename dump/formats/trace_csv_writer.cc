#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "dump/formats/csv_cell.h"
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
  TraceRow row = {.kind = event.kind,
                  .id = event.buffer + uint64_t{1},
                  .bytes = buffer.bytes,
                  .name = history.names[buffer.name],
                  .alignment = buffer.alignment,
                  .thread = event.thread};
  const bool stepless =
      event.kind == Event::Kind::kLiveAtStart && event.step == 0;
  if (history.has_steps && !stepless) row.step = event.step;
  if (event.stream != kNoStream) row.stream = event.stream;
  return row;
}

}  // namespace

absl::StatusOr<TraceWriter> TraceWriter::Create(const std::string& path,
                                                TraceColumns columns) {
  absl::StatusOr<OutputFile> file = OutputFile::Create(path);
  if (!file.ok()) return file.status();
  file->Write(absl::StrCat(
      "op,id,bytes,step,name", columns.alignment ? ",alignment" : "",
      columns.stream ? ",stream" : "", columns.thread ? ",thread" : "",
      columns.lacks ? ",lacks" : "", "\n"));
  return TraceWriter(*std::move(file), columns);
}

void TraceWriter::Write(const TraceRow& row) {
  const auto append_number = [this](bool given, auto number) {
    line_ += ',';
    if (given) absl::StrAppend(&line_, number);
  };
  const bool born = row.kind != Event::Kind::kFree;
  line_.clear();
  if (row.failed) {
    line_ += "x,";
  } else {
    line_ += !born ? 'f' : row.kind == Event::Kind::kAllocate ? 'a' : 'b';
    append_number(row.id_text.empty(), row.id);
    AppendCell(line_, row.id_text);
  }
  append_number(born, row.bytes);
  append_number(row.step.has_value(), row.step.value_or(0));
  line_ += ',';
  if (born) AppendCell(line_, row.name);
  if (columns_.alignment) {
    append_number(born && row.alignment != 0, row.alignment);
  }
  if (columns_.stream) {
    append_number(row.stream.has_value(), row.stream.value_or(0));
  }
  if (columns_.thread) append_number(true, row.thread);
  if (columns_.lacks) absl::StrAppend(&line_, ",", row.lacks);
  line_ += '\n';
  file_.Write(line_);
}

absl::Status WriteTraceCsv(const History& history, const std::string& path) {
  std::string lacks = LacksOf(history);
  absl::StatusOr<TraceWriter> writer =
      TraceWriter::Create(path, ColumnsOf(history, !lacks.empty()));
  if (!writer.ok()) return writer.status();
  const auto write = [&](TraceRow row) {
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
      write(row);
    }
    if (i == history.events.size() || i == history.fatal_event) continue;
    const Event& event = history.events[i];
    TraceRow row = RowOf(history, event, history.buffers[event.buffer]);
    if (!history.ids.empty()) row.id_text = history.ids[event.buffer];
    write(row);
  }
  return writer->Commit();
}

}  // namespace bfc
