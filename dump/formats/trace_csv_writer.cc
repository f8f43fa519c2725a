#include "absl/strings/str_cat.h"
#include "dump/formats/csv_cell.h"
#include "dump/formats/trace_csv.h"

namespace bfc {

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
  line_ += !born ? 'f' : row.kind == Event::Kind::kAllocate ? 'a' : 'b';
  append_number(row.id_text.empty(), row.id);
  AppendCell(line_, row.id_text);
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
  std::string lacks(history.frees_unknown ? kLacksFrees : "");
  if (history.hides_live_at_start) {
    absl::StrAppend(&lacks, lacks.empty() ? "" : " and ", kLacksOlderBuffers);
  }
  TraceColumns columns = {.lacks = !lacks.empty()};
  for (const Event& event : history.events) {
    columns.alignment |= history.buffers[event.buffer].alignment != 0;
    columns.stream |= event.stream != kNoStream;
    columns.thread |= event.thread != 0;
  }
  absl::StatusOr<TraceWriter> writer = TraceWriter::Create(path, columns);
  if (!writer.ok()) return writer.status();

  for (const Event& event : history.events) {
    const Buffer& buffer = history.buffers[event.buffer];
    TraceRow row = {.kind = event.kind,
                    .id = event.buffer + uint64_t{1},
                    .bytes = buffer.bytes,
                    .name = history.names[buffer.name],
                    .alignment = buffer.alignment,
                    .thread = event.thread};
    if (!history.ids.empty()) row.id_text = history.ids[event.buffer];
    const bool stepless =
        event.kind == Event::Kind::kLiveAtStart && event.step == 0;
    if (history.has_steps && !stepless) row.step = event.step;
    if (event.stream != kNoStream) row.stream = event.stream;
    if (&event == &history.events.front()) row.lacks = lacks;
    writer->Write(row);
  }
  return writer->Commit();
}

}  // namespace bfc
