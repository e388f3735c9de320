#include "databases/sqlite/reader.h"

#include <sqlite3.h>

#include "core/text_builder.h"
#include "databases/sqlite/type_map.h"
#include "formats/text/spelling.h"

namespace tablepub::sqlite {
namespace {

// Any column can hold any kind of value, so all go as text, or as bytes where there are blobs.
class Result : public QueryResult {
 public:
  Result(const Connection& connection, const std::string& sql) : connection_(connection) {
    const char* rest = nullptr;
    if (sqlite3_prepare_v2(connection.handle(), sql.c_str(), -1, std::out_ptr(statement_), &rest) != SQLITE_OK)
      connection.raise();
    if (!statement_ || sqlite3_stmt_readonly(statement_.get()) == 0 || connection.prepare(rest))
      wrong_usage("--query must be one statement that only reads.");
    for (int i = 0; i < sqlite3_column_count(statement_.get()); ++i) {
      const char* declared = sqlite3_column_decltype(statement_.get(), i);
      Column column{.declared = declared == nullptr ? "" : declared};
      read_declaration(column);
      columns_.push_back({.name = sqlite3_column_name(statement_.get(), i), .type = column.type});
    }
    kinds_.resize(columns_.size());
  }

  Columns columns() const override {
    Columns columns = columns_;
    for (size_t i = 0; ended_ && i < columns.size(); ++i) {
      const auto has = [&](int kind) { return (kinds_[i] & (1U << kind)) != 0; };
      if (columns[i].type) continue;
      columns[i].type = has(SQLITE_BLOB)      ? arrow::binary()
                        : has(SQLITE_TEXT)    ? arrow::utf8()
                        : has(SQLITE_FLOAT)   ? arrow::float64()
                        : has(SQLITE_INTEGER) ? arrow::int64()
                                              : arrow::null();
    }
    return columns;
  }

  Chunk next(int64_t bytes) override {
    std::vector<TextBuilder> texts(columns_.size());
    Rows rows;
    for (int64_t size = 0; !ended_ && size < bytes; ++rows.count) {
      const int result = sqlite3_step(statement_.get());
      ended_ = result == SQLITE_DONE;
      if (ended_) break;
      if (result != SQLITE_ROW) connection_.raise();
      for (size_t i = 0; i < texts.size(); ++i) size += add_value(static_cast<int>(i), texts[i]);
    }
    for (size_t i = 0; i < texts.size(); ++i) {
      const bool is_binary =
          (kinds_[i] & (1U << SQLITE_BLOB)) != 0 && (!columns_[i].type || has_strings(*columns_[i].type));
      rows.columns.push_back(texts[i].finish(is_binary ? arrow::binary() : arrow::utf8()));
    }
    return {rows.count, [rows] { return rows; }};
  }

 private:
  int64_t add_value(int column, TextBuilder& texts) {
    sqlite3_value* value = sqlite3_column_value(statement_.get(), column);
    const int kind = sqlite3_value_type(value);
    kinds_[column] |= 1U << kind;
    if (kind == SQLITE_NULL) {
      texts.add_null();
    } else if (kind == SQLITE_INTEGER || kind == SQLITE_FLOAT) {
      char* out = texts.bytes.room(spelling::kLongest);
      texts.bytes.end_at(kind == SQLITE_INTEGER ? spelling::integer(out, sqlite3_value_int64(value))
                                                : spelling::floating(out, sqlite3_value_double(value), '.'));
      texts.end_value();
    } else {
      const void* bytes = kind == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
      const size_t size = sqlite3_value_bytes(value);
      texts.add({static_cast<const char*>(bytes), size});
      return static_cast<int64_t>(size) + 4;
    }
    return 12;
  }

  const Connection& connection_;
  Statement statement_{nullptr, sqlite3_finalize};
  Columns columns_;
  std::vector<unsigned> kinds_;  // For each column, a bit for each kind of value met.
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<QueryResult> read(const Connection& connection, const std::string& sql) {
  return std::make_unique<Result>(connection, sql);
}

}  // namespace tablepub::sqlite
