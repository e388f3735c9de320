#include "sinks/tables/table_stager.h"

#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "sinks/tables/row_changes.h"

namespace tablepub {
namespace {

void refuse_dependants(const TableWork& work, std::span<const std::string> lost_columns) {
  const auto dependants = work.database.dependants(work.table, lost_columns);
  if (dependants.empty()) return;
  fail("cannot replace {}, since that would lose or break {}. To keep the table's definition, use --mode truncate.",
       work.database.quote(work.table), join(dependants));
}

class TableStager : public Stager {
 public:
  TableStager(TableWork& work, const Plan& plan)
      : work_(work),
        database_(work.database),
        plan_(plan),
        output_(work.context.job().output),
        receipt_(work.receipt),
        changes_(database_, work.table, plan, receipt_),
        is_new_(plan.action == Mode::kCreate || plan.action == Mode::kReplace) {
    receipt_.table = work.table.schema.empty() ? work.table.name : work.table.schema + '.' + work.table.name;
    if (plan.defines_columns) create_table(work.make_way(/*in_place=*/false));
    const Table& table = work.is_aside ? work.aside : work.table;
    if (work.is_aside && work.exists) refuse_dependants(work, lost_columns());
    const bool alters = !plan.added.empty() || !plan.widened.empty();
    if (alters && work.is_aside) fail("the input does not fit the table that --ddl makes. Change the statement.");
    if (alters || plan.action == Mode::kMerge || plan.action == Mode::kOverwritePartitions ||
        (!work.is_aside && !database_.loads_directly(table))) {
      receipt_.statements.emplace_back("INSERT INTO _tablepub_stage -- the input's rows, in a temporary table");
      staged_ = std::make_unique<StagingTable>(database_, table, plan.columns);
    } else {
      if (plan.action == Mode::kTruncate) changes_.delete_all();
      receipt_.statements.push_back(fmt::format("INSERT INTO {} -- the input's rows", database_.quote(table)));
      direct_ = database_.load(table, plan.columns, is_new_);
    }
  }

  int64_t batch_bytes() const override { return (direct_ ? *direct_ : *staged_).batch_bytes(); }
  Finish prepare(Batch& batch) override { return (direct_ ? *direct_ : *staged_).prepare(batch); }

  Receipt finish() override {
    if (direct_) {
      receipt_.rows = direct_->finish().rows;
      direct_.reset();
    } else {
      receipt_.rows = apply_staged_rows();
    }
    const bool later = work_.is_aside && !database_.dialect().transactional_ddl;
    if (later) {
      receipt_.guarantee = Guarantee::kRecoverable;
      receipt_.statements.push_back(fmt::format("RENAME TABLE {} TO {} -- after the commit",
                                                database_.quote(work_.aside), database_.quote(work_.table)));
    } else if (work_.is_aside) {
      note(database_.switch_in(work_.aside, work_.table, work_.exists));
    }
    if (!later && !work_.context.job().dry_run) database_.after_load(work_.table, plan_.columns);
    return receipt_;
  }

 private:
  void note(Database::Statements statements) { std::ranges::move(statements, std::back_inserter(receipt_.statements)); }

  std::vector<std::string> lost_columns() const {
    const NameIndex kept(names_of(plan_.defines_columns ? plan_.columns : database_.describe(work_.aside).columns));
    std::vector<std::string> lost = work_.old_columns;
    std::erase_if(lost, [&](const std::string& name) { return kept.find(name).has_value(); });
    return lost;
  }

  std::string definition(const Column& column, const Table& table, size_t key_parts) const {
    return fmt::format("{} {}{}{}", database_.quote(column.name), database_.declare(column, table, key_parts),
                       key_parts > 0 ? " NOT NULL" : "",
                       column.comment.empty() ? "" : database_.inline_comment(column));
  }

  void create_table(const Table& table) {
    std::vector<std::string> lines;
    for (size_t i = 0; i < plan_.columns.size(); ++i)
      lines.push_back(definition(plan_.columns[i], table, std::ranges::contains(plan_.key, i) ? plan_.key.size() : 0));
    std::vector<std::string> key;
    for (const size_t column : plan_.key) key.push_back(database_.quote(plan_.columns[column].name));
    if (!key.empty()) lines.push_back(fmt::format("PRIMARY KEY ({})", join(key)));
    work_.define(fmt::format("CREATE TABLE {} (\n  {}\n){}", database_.quote(table), join(lines, ",\n  "),
                             database_.dialect().table_options));
    for (const std::string& sql : database_.comments(table, plan_.columns)) work_.define(sql);
  }

  // With no rows to go by, --partition says what to clear. Its values are staged as a row that is never published.
  void clear_named_partition() {
    std::vector<size_t> named;
    Batch values;
    values.rows.count = 1;
    for (const Column& column : plan_.columns) values.rows.columns.push_back(null_column(column.type, 1));
    for (size_t i = 0; i < plan_.partitions.size(); ++i) {
      if (plan_.partition_values[i])
        values.rows.columns[named.emplace_back(plan_.partitions[i])] = plan_.partition_values[i];
    }
    if (named.empty()) return;
    StagingTable row(database_, work_.table, plan_.columns);
    row.prepare(values)();
    row.finish();
    changes_.delete_partitions(row, named);
    database_.drop_staging(row.name());
  }

  int64_t apply_staged_rows() {
    staged_->finish();
    if (!alter_table()) return staged_->rows();
    if (plan_.action == Mode::kTruncate) changes_.delete_all();
    if (plan_.action == Mode::kOverwritePartitions && staged_->rows() > 0)
      changes_.delete_partitions(*staged_, plan_.partitions);
    const int64_t rows =
        plan_.action == Mode::kMerge ? changes_.merge(*staged_) : changes_.insert(*staged_, output_.keep_order);
    database_.drop_staging(staged_->name());
    if (plan_.action == Mode::kOverwritePartitions && staged_->rows() == 0) clear_named_partition();
    return rows;
  }

  // Returns false if a dry run cannot go on, since the change would commit.
  bool alter_table() {
    if (plan_.added.empty() && plan_.widened.empty()) return true;
    const bool commits = !database_.dialect().transactional_ddl;
    if (commits) receipt_.guarantee = Guarantee::kRecoverable;
    if (commits && work_.context.job().dry_run) {
      work_.context.note("ALTER TABLE would commit, so the dry run has not tried it, nor the table's constraints.");
      return false;
    }
    Columns widened;
    for (const size_t column : plan_.widened) widened.push_back(plan_.columns[column]);
    if (!widened.empty()) note(database_.widen(work_.table, widened));
    Columns added;
    for (const size_t position : plan_.added) {
      const std::string column = definition(added.emplace_back(plan_.columns[position]), work_.table, 0);
      database_.change_table(work_.table, receipt_.statements.emplace_back(fmt::format(
                                              "ALTER TABLE {} ADD COLUMN {}", database_.quote(work_.table), column)));
    }
    for (const std::string& sql : database_.comments(work_.table, added))
      database_.execute(receipt_.statements.emplace_back(sql));
    return true;
  }

  TableWork& work_;
  Database& database_;
  const Plan& plan_;
  const Output& output_;
  Receipt& receipt_;
  RowChanges changes_;
  bool is_new_;
  std::unique_ptr<Stager> direct_;
  std::unique_ptr<StagingTable> staged_;
};

}  // namespace

const Table& TableWork::make_way(bool in_place) {
  is_apart = !in_place && (!database.dialect().transactional_ddl || (!exists && database.builds_apart()));
  is_aside = is_apart || (!in_place && exists && database.dialect().builds_aside);
  if (exists) {
    const std::string name = database.quote(table);
    refuse_dependants(*this, {});
    receipt.replaces_data = !database.query(fmt::format("SELECT 1 FROM {} LIMIT 1", name)).empty();
    if (context.job().dry_run || context.job().output.max_shrink_percent)
      receipt.rows_replaced = std::stoll(database.value("SELECT count(*) FROM " + name));
    if (const auto attachments = database.attachments(table); !attachments.empty())
      context.note(fmt::format("with the old table go {}. --mode truncate would keep them.", join(attachments)));
    if (!is_aside) database.change_table(table, receipt.statements.emplace_back("DROP TABLE " + name));
  }
  return is_aside ? aside : table;
}

void TableWork::define(const std::string& sql) { database.execute_aside(receipt.statements.emplace_back(sql)); }

std::unique_ptr<Stager> make_table_stager(TableWork& work, const Plan& plan) {
  return std::make_unique<TableStager>(work, plan);
}

}  // namespace tablepub
