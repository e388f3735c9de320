#include "databases/sqlite/loader.h"

#include <sqlite3.h>

#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "databases/database.h"
#include "databases/sqlite/batch_table.h"
#include "databases/sqlite/catalogue.h"
#include "databases/sqlite/values.h"

namespace tablepub::sqlite {
namespace {

// Workers turn batches into SQLite's values, so the one thread that may use the connection only inserts.
class Loader : public Stager {
 public:
  Loader(const Connection& connection, const std::string& insert, const std::string& table, Columns columns,
         std::function<void()> on_batch)
      : connection_(connection),
        columns_(std::move(columns)),
        on_batch_(std::move(on_batch)),
        batch_(connection, columns_.size()) {
    const Columns held = describe(connection, table).columns;
    const NameIndex index(names_of(held));
    std::vector<std::string> names;
    for (Column& column : columns_) {
      column.declared = held[index.require(column.name, table)].declared;
      names.push_back(quote(column.name));
    }
    insert_ = connection.prepare(
        fmt::format("{} {} ({}) SELECT * FROM {}", insert, quote(table), join(names), BatchTable::kName));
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
  void insert(const Values& values, const Origins& origins) {
    try {
      run(values, 0, values.rows());
    } catch (const ConstraintError& error) {
      // The statement is undone. Its rows go in again one by one, to find the line, unless a trigger ended the
      // transaction.
      for (int64_t row = 0; row < values.rows() && sqlite3_get_autocommit(connection_.handle()) == 0; ++row) {
        try {
          run(values, row, 1);
        } catch (const ConstraintError& own) {
          throw own.at(origins.place(row));
        }
      }
      throw Error(origins.place(0), fmt::format("the table refuses one of the {} from here on: {}.",
                                                counted(values.rows(), "row"), error.what()));
    }
  }

  void run(const Values& values, int64_t first, int64_t count) {
    batch_.show(values, first, count);
    sqlite3_step(insert_.get());
    if (sqlite3_reset(insert_.get()) != SQLITE_OK) connection_.raise();
    rows_ += sqlite3_changes64(connection_.handle());
  }

  const Connection& connection_;
  Columns columns_;
  std::function<void()> on_batch_;
  BatchTable batch_;
  Statement insert_{nullptr, nullptr};
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Stager> make_loader(const Connection& connection, const std::string& insert, const std::string& table,
                                    const Columns& columns, std::function<void()> on_batch) {
  return std::make_unique<Loader>(connection, insert, table, columns, std::move(on_batch));
}

}  // namespace tablepub::sqlite
