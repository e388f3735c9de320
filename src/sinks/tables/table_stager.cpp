#include "sinks/tables/table_stager.h"

#include <algorithm>

#include "core/text.h"
#include "sinks/tables/staging_table.h"

namespace tablepub {
namespace {

// Notes in the receipt that all rows are about to go.
void count_old_rows(Database& database, const std::string& table, const Job& job, Receipt& receipt) {
  receipt.replaces_data = !database.query(fmt::format("SELECT 1 FROM {} LIMIT 1", database.quote(table))).empty();
  if (job.dry_run || job.output.max_shrink_percent) {
    receipt.rows_replaced = std::stoll(database.query("SELECT count(*) FROM " + database.quote(table))[0][0]);
  }
}

class TableStager : public Stager {
 public:
  TableStager(Database& database, std::string table, const Plan& plan, Context& context, Receipt prelude)
      : database_(database), table_(std::move(table)), plan_(plan), receipt_(std::move(prelude)) {
    receipt_.table = table_;
    if (plan.action == Mode::kReplace && receipt_.statements.empty()) drop_table(database, table_, context, receipt_);
    if (plan.action == Mode::kTruncate) {
      count_old_rows(database, table_, context.job(), receipt_);
      run("DELETE FROM " + database.quote(table_));
    }
    if (plan.defines_columns) {
      create_table();
    } else {
      alter_table();
    }
    if (plan.action == Mode::kMerge || plan.action == Mode::kOverwritePartitions) {
      loader_ = std::make_unique<StagingTable>(database, table_, plan, receipt_);
    } else {
      loader_ = database.load(table_, plan.columns);
      receipt_.statements.push_back(fmt::format("INSERT INTO {} -- the input's rows", database.quote(table_)));
    }
  }

  int64_t batch_bytes() const override { return loader_->batch_bytes(); }
  Finish prepare(Batch& batch) override { return loader_->prepare(batch); }

  Receipt finish() override {
    receipt_.rows = loader_->finish().rows;
    loader_.reset();
    return std::move(receipt_);
  }

 private:
  void run(const std::string& sql) { database_.execute(receipt_.statements.emplace_back(sql)); }

  void create_table() {
    std::vector<std::string> lines;
    lines.reserve(plan_.columns.size() + 1);
    for (const Column& column : plan_.columns) lines.push_back(database_.define(column, table_));
    std::vector<std::string> key;
    for (const size_t column : plan_.key) key.push_back(database_.quote(plan_.columns[column].name));
    if (!key.empty()) lines.push_back(fmt::format("PRIMARY KEY ({})", join(key)));
    run(fmt::format("CREATE TABLE {} (\n  {}\n)", database_.quote(table_), join(lines, ",\n  ")));
  }

  void alter_table() {
    Columns widened;
    for (const size_t column : plan_.widened) widened.push_back(plan_.columns[column]);
    if (!widened.empty()) std::ranges::move(database_.widen(table_, widened), std::back_inserter(receipt_.statements));
    for (const size_t position : plan_.added) {
      Column column = plan_.columns[position];
      column.nullable = true;  // Old rows have no value for it, even if it is this merge's key.
      run(fmt::format("ALTER TABLE {} ADD COLUMN {}", database_.quote(table_), database_.define(column, table_)));
    }
  }

  Database& database_;
  std::string table_;
  const Plan& plan_;
  Receipt receipt_;
  std::unique_ptr<Stager> loader_;
};

}  // namespace

void drop_table(Database& database, const std::string& table, Context& context, Receipt& receipt) {
  count_old_rows(database, table, context.job(), receipt);
  if (const auto attachments = database.attachments(table); !attachments.empty()) {
    context.note(fmt::format("with the old table go {}. --mode truncate would keep them.", join(attachments)));
  }
  database.execute(receipt.statements.emplace_back("DROP TABLE " + database.quote(table)));
}

std::unique_ptr<Stager> make_table_stager(Database& database, const std::string& table, const Plan& plan,
                                          Context& context, Receipt prelude) {
  return std::make_unique<TableStager>(database, table, plan, context, std::move(prelude));
}

}  // namespace tablepub
