#pragma once

#include <arrow/c/abi.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/rows.h"

namespace tablepub::duckdb {

// Hands rows from the job's thread to DuckDB's, which pull them as an Arrow stream.
class BatchStream {
 public:
  explicit BatchStream(const std::vector<Type>& types);
  BatchStream(const BatchStream&) = delete;
  BatchStream& operator=(const BatchStream&) = delete;

  ~BatchStream();

  ArrowArrayStream* get() { return &stream_; }
  // Waits for room. Returns false if the stream has ended.
  bool push(Rows rows);
  // The reader gets the rows so far and then the end or, if not `whole`, an error at once.
  void end(bool whole);

 private:
  int lend_schema(ArrowSchema* out);
  int next(ArrowArray* out);

  std::shared_ptr<arrow::Schema> schema_;
  ArrowArrayStream stream_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Rows> waiting_;
  std::deque<ArrowSchema> lent_;
  bool ended_ = false;
  bool whole_ = true;
};

}  // namespace tablepub::duckdb
