#include "drives/local/spill.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "core/bytes.h"
#include "core/error.h"

namespace tablepub {

Spill::Ticket Spill::put(const Rows& rows) {
  std::call_once(opened_, [&] {
    arrow::FieldVector fields;
    for (const ColumnData& column : rows.columns) fields.push_back(arrow::field("", column->type));
    schema_ = arrow::schema(fields);
    file_ = File::temporary(folder_);
  });
  const auto batch = arrow::RecordBatch::Make(schema_, rows.count, rows.columns);
  const auto memory =
      unwrap(arrow::io::BufferOutputStream::Create(rows.bytes() * 17 / 16 + 128 * (std::ssize(rows.columns) + 8)));
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.use_threads = false;
  check(arrow::ipc::SerializeRecordBatch(*batch, options, memory.get()));
  const auto bytes = unwrap(memory->Finish());
  Ticket ticket{shared_from_this(), end_.fetch_add(bytes->size()), bytes->size()};
  file_.write_at(ticket.offset, std::string_view(*bytes));
  return ticket;
}

Rows Spill::get(const Ticket& ticket) const {
  const auto bytes = allocate(ticket.size);
  file_.read_at(ticket.offset, bytes->mutable_span_as<char>());
  arrow::io::BufferReader reader(bytes);
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  const auto batch = unwrap(arrow::ipc::ReadRecordBatch(schema_, nullptr, options, &reader), "a spill file");
  return {batch->column_data(), batch->num_rows()};
}

}  // namespace tablepub
