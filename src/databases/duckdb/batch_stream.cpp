#include "databases/duckdb/batch_stream.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <cerrno>

namespace tablepub::duckdb {

BatchStream::BatchStream(const std::vector<Type>& types)
    : stream_{.get_schema =
                  [](ArrowArrayStream* self, ArrowSchema* out) {
                    return static_cast<BatchStream*>(self->private_data)->lend_schema(out);
                  },
              .get_next = [](ArrowArrayStream* self,
                             ArrowArray* out) { return static_cast<BatchStream*>(self->private_data)->next(out); },
              .get_last_error = [](ArrowArrayStream* /*self*/) { return "tablepub has stopped"; },
              .release = [](ArrowArrayStream* self) { self->release = nullptr; },
              .private_data = this} {
  arrow::FieldVector fields;
  for (const Type& type : types) fields.push_back(arrow::field(std::to_string(fields.size()), type));
  schema_ = arrow::schema(fields);
}

BatchStream::~BatchStream() {
  for (ArrowSchema& schema : lent_) schema.release(&schema);
}

// duckdb_arrow_scan never releases the schema that it asks for, so all are kept here.
int BatchStream::lend_schema(ArrowSchema* out) {
  if (!arrow::ExportSchema(*schema_, out).ok()) return EINVAL;
  const std::scoped_lock lock(mutex_);
  lent_.push_back(*out);
  out->release = [](ArrowSchema* copy) { copy->release = nullptr; };
  return 0;
}

bool BatchStream::push(Rows rows) {
  constexpr size_t kMostWaiting = 1;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_.size() < kMostWaiting || ended_; });
  if (!ended_) waiting_.push_back(std::move(rows));
  changed_.notify_all();
  return !ended_;
}

void BatchStream::end(bool whole) {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  whole_ = whole;
  changed_.notify_all();
}

int BatchStream::next(ArrowArray* out) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !waiting_.empty() || ended_; });
  out->release = nullptr;
  if (!whole_ || waiting_.empty()) return whole_ ? 0 : ECANCELED;
  const Rows rows = std::move(waiting_.front());
  waiting_.pop_front();
  changed_.notify_all();
  return arrow::ExportRecordBatch(*arrow::RecordBatch::Make(schema_, rows.count, rows.columns), out).ok() ? 0 : EINVAL;
}

}  // namespace tablepub::duckdb
