#include "databases/duckdb/reader.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <deque>

#include "core/text.h"
#include "databases/duckdb/type_map.h"
#include "databases/endless_times.h"

namespace tablepub::duckdb {
namespace {

constexpr int kSelectStatement = 1;

class Result : public QueryResult {
 public:
  Result(const Connection& connection, const std::string& sql) : connection_(connection) {
    connection.prepare(sql, [&](const Owned& statement, bool alone) {
      if (!alone || library_.prepared_statement_type(statement.handle) != kSelectStatement)
        wrong_usage("--query must be one statement that only reads.");
    });
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const Row& row : connection.query(fmt::format("DESCRIBE (\n{}\n)", sql))) {
      columns_.push_back({.name = row[0], .declared = row[1], .dialect = "duckdb"});
      values.push_back(names.emplace_back(fmt::format("c{}", names.size())) +
                       (travels_as_arrow(row[1]) ? "" : "::VARCHAR"));
    }
    connection.prepare(fmt::format("SELECT {} FROM (\n{}\n) q({})", join(values), sql, join(names)),
                       [&](Owned& statement, bool) { std::swap(statement.handle, statement_.handle); });
    library_.execute_prepared_streaming(statement_.handle, &result_);
    connection.check(result_);
    options_.handle = library_.result_get_arrow_options(&result_);
    read_schema();
  }

  Columns columns() const override { return columns_; }

  Chunk next(int64_t bytes) override {
    std::vector<arrow::ArrayVector> pieces(columns_.size());
    int64_t rows = 0;
    for (int64_t size = 0; size < bytes && !ended_;) {
      const Owned chunk(library_.destroy_data_chunk, library_.fetch_chunk(result_));
      connection_.check(result_);
      ended_ = chunk.handle == nullptr;
      if (ended_) break;
      ArrowArray array{};
      check_error(library_.data_chunk_to_arrow(options_.handle, chunk.handle, &array));
      const auto batch = unwrap(arrow::ImportRecordBatch(&array, schema_));
      for (size_t i = 0; i < pieces.size(); ++i) pieces[i].push_back(batch->column(static_cast<int>(i)));
      rows += batch->num_rows();
      size += Rows{batch->column_data(), batch->num_rows()}.bytes();
    }
    return {rows, [pieces = std::move(pieces), rows] {
              Rows joined{.count = rows};
              for (const auto& column : pieces)
                joined.columns.push_back(spell_out_infinities(unwrap(arrow::Concatenate(column))->data()));
              return joined;
            }};
  }

 private:
  void check_error(Handle error) const {
    if (const Owned owned(library_.destroy_error_data, error); error != nullptr)
      connection_.raise(library_.error_data_message(error));
  }

  void read_schema() {
    std::deque<Owned> owners;
    std::vector<Handle> types;
    for (size_t i = 0; i < columns_.size(); ++i)
      types.push_back(
          owners.emplace_back(library_.destroy_logical_type, library_.column_logical_type(&result_, i)).handle);
    std::vector<const char*> names(types.size(), "");
    ArrowSchema schema{};
    check_error(library_.to_arrow_schema(options_.handle, types.data(), names.data(), types.size(), &schema));
    schema_ = unwrap(arrow::ImportSchema(&schema));
    for (size_t i = 0; i < columns_.size(); ++i) {
      // A sum of integers is one.
      const bool is_huge = columns_[i].declared.ends_with("HUGEINT");
      columns_[i].type =
          is_huge ? arrow::decimal128(kMaxDecimalDigits, 0) : schema_->field(static_cast<int>(i))->type();
    }
  }

  const Library& library_ = Library::get();
  const Connection& connection_;
  Owned statement_{library_.destroy_prepare};
  OwnedResult result_;
  Owned options_{library_.destroy_arrow_options};
  std::shared_ptr<arrow::Schema> schema_;
  Columns columns_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<QueryResult> read(const Connection& connection, const std::string& sql) {
  return std::make_unique<Result>(connection, sql);
}

}  // namespace tablepub::duckdb
