#include "databases/sqlite/loader.h"

#include <sqlite3.h>

#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "databases/database.h"
#include "databases/sqlite/catalogue.h"
#include "databases/sqlite/values.h"

namespace tablepub::sqlite {
namespace {

// Workers turn batches into SQLite's values, so the one thread that may use the connection only binds and steps.
class Loader : public Stager {
 public:
  Loader(const Connection& connection, const std::string& insert, const std::string& table, Columns columns,
         std::function<void()> on_batch)
      : connection_(connection),
        columns_(std::move(columns)),
        on_batch_(std::move(on_batch)),
        many_rows_(std::max<int64_t>(1, kValuesPerStatement / std::ssize(columns_))) {
    const Columns held = describe(connection, table).columns;
    const NameIndex index(names_of(held));
    std::vector<std::string> names;
    for (Column& column : columns_) {
      column.declared = held[index.require(column.name, table)].declared;
      names.push_back(quote(column.name));
    }
    const std::string start = fmt::format("{} {} ({}) VALUES ", insert, quote(table), join(names));
    const std::string row = '(' + join(std::vector<std::string>(names.size(), "?")) + ')';
    one_ = connection.prepare(start + row);
    many_ = connection.prepare(start + join(std::vector(many_rows_, row)));
  }

  int64_t batch_bytes() const override { return 256 << 10; }

  Finish prepare(Batch& batch) override {
    reject_changed_values(columns_, batch);
    batch.drop_rejected();
    on_batch_();
    return [this, values = Values(batch.rows), origins = batch.origins] { insert(values, origins); };
  }

  Receipt finish() override { return {.rows = rows_}; }

 private:
  static constexpr int64_t kValuesPerStatement = 768;

  void insert(const Values& values, const Origins& origins) {
    int64_t row = 0;
    try {
      for (; row + many_rows_ <= values.rows(); row += many_rows_) run(many_.get(), values.row(row), many_rows_);
    } catch (const ConstraintError& error) {
      // The statement is undone. Its rows go in again one by one, to find the line, unless a trigger ended the
      // transaction.
      if (sqlite3_get_autocommit(connection_.handle()) != 0) {
        throw Error(origins.place(row),
                    fmt::format("the table refuses this row or one of the next {}: {}", many_rows_ - 1, error.what()));
      }
      insert_singly(values, origins, row);
      throw;
    }
    insert_singly(values, origins, row);
  }

  void insert_singly(const Values& values, const Origins& origins, int64_t row) {
    try {
      for (; row < values.rows(); ++row) run(one_.get(), values.row(row), 1);
    } catch (const ConstraintError& error) {
      throw Error(origins.place(row), refusal(error));
    }
  }

  void run(sqlite3_stmt* statement, const Values::Value* value, int64_t rows) {
    using Kind = Values::Value::Kind;
    int failed = 0;
    for (int i = 1, count = static_cast<int>(rows * std::ssize(columns_)); i <= count; ++i, ++value) {
      if (value->kind == Kind::kText) {
        failed |= sqlite3_bind_text(statement, i, value->bytes, value->size, SQLITE_STATIC);
      } else if (value->kind == Kind::kInteger) {
        failed |= sqlite3_bind_int64(statement, i, value->integer);
      } else if (value->kind == Kind::kReal) {
        failed |= sqlite3_bind_double(statement, i, value->real);
      } else if (value->kind == Kind::kNull) {
        failed |= sqlite3_bind_null(statement, i);
      } else {
        failed |= sqlite3_bind_blob(statement, i, value->bytes, value->size, SQLITE_STATIC);
      }
    }
    if (failed != 0) fail("SQLite cannot take one of the values: {}", sqlite3_errstr(failed));
    sqlite3_step(statement);
    if (sqlite3_reset(statement) != SQLITE_OK) connection_.raise();
    rows_ += sqlite3_changes64(connection_.handle());
  }

  const Connection& connection_;
  Columns columns_;
  std::function<void()> on_batch_;
  int64_t many_rows_;
  Statement one_{nullptr, nullptr};
  Statement many_{nullptr, nullptr};
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Stager> make_loader(const Connection& connection, const std::string& insert, const std::string& table,
                                    const Columns& columns, std::function<void()> on_batch) {
  return std::make_unique<Loader>(connection, insert, table, columns, std::move(on_batch));
}

}  // namespace tablepub::sqlite
