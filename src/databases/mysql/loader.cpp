#include "databases/mysql/loader.h"

#include <arrow/compute/cast.h>
#include <arrow/datum.h>

#include <algorithm>

#include "core/text.h"
#include "databases/text_rows.h"

namespace tablepub::mysql {
namespace {

// In the types whose text MySQL reads as the same values.
Rows for_server(Rows rows) {
  for (ColumnData& column : rows.columns) {
    const auto id = column->type->id();
    if (is_zoned(*column->type)) {
      column = column->Copy();
      column->type = timestamp_type(static_cast<const arrow::TimestampType&>(*column->type).unit(), false);
    } else if (id == arrow::Type::BOOL || id == arrow::Type::FLOAT) {
      column = unwrap(arrow::compute::Cast(column, id == arrow::Type::BOOL ? arrow::int8() : arrow::float64())).array();
    }
  }
  return rows;
}

// Spells rows for LOAD DATA LOCAL or, where the server forbids that, as an INSERT.
class Statement {
 public:
  Statement(const Table& table, std::span<const Held> held, bool loads) : loads_(loads) {
    std::vector<std::string> names;
    std::vector<std::string> assignments;
    if (!loads) style_ = {.row_start = "(", .separator = ",", .row_end = "),", .null = "NULL"};
    for (const Held& one : held) {
      const std::string name = quote(one.column.name);
      const bool plain = one.expression == "{0}";
      names.push_back(plain || !loads ? name : fmt::format("@v{}", names.size()));
      if (!plain) assignments.push_back(name + " = " + fmt::format(fmt::runtime(one.expression), names.back()));
      // The value is kept in a variable where the expression has it twice.
      const std::string wrapped = fmt::format(fmt::runtime(one.expression), "@v");
      const size_t first = wrapped.find("@v");
      const bool once = first == wrapped.rfind("@v");
      if (!loads)
        style_.wrappers.emplace_back(wrapped.substr(0, first) + (once ? "'" : "@v := '"),
                                     '\'' + wrapped.substr(first + 2));
    }
    sql_ = loads ? fmt::format("LOAD DATA LOCAL INFILE 'tablepub' INTO TABLE {} CHARACTER SET utf8mb4 ({}){}{}",
                               quote(table), join(names), assignments.empty() ? "" : " SET ", join(assignments))
                 : fmt::format("INSERT INTO {} ({}) VALUES ", quote(table), join(names));
  }

  Bytes encode(const Rows& rows) const {
    Bytes bytes;
    if (!loads_) bytes.append(sql_);
    append_text_rows(rows, style_, bytes);
    if (!loads_) bytes.resize(bytes.size() - 1);
    return bytes;
  }

  int64_t run(Connection& connection, const Bytes& bytes) const {
    return loads_ ? connection.load(sql_, bytes.view()) : connection.execute(bytes.view());
  }
  bool loads() const { return loads_; }

 private:
  bool loads_;
  std::string sql_;
  RowStyle style_;
};

// A second connection would gain nothing: both would wait for the table's last page.
class Loader : public Stager {
 public:
  // If `own` is given, it is the connection, and commits.
  Loader(std::unique_ptr<Connection> own, Connection& connection, const Table& table, const Columns& columns,
         Context& context)
      : own_(std::move(own)),
        connection_(connection),
        held_(held_for(held_columns(connection, table), columns)),
        checks_({held_.begin(), held_.end()}, context),
        statement_(table, held_, connection.value("SELECT @@local_infile") == "1"),
        longest_statement_(std::stoull(connection.value("SELECT @@max_allowed_packet")) - 1024),
        usual_zone_(connection.value("SELECT @@time_zone")) {
    // Otherwise the zone stays, since defaults such as NOW() depend on it.
    if (std::ranges::any_of(held_, [](const Held& held) { return held.column.type && is_zoned(*held.column.type); }))
      connection.query("SET time_zone = '+00:00'");
  }

  Finish prepare(Batch& batch) override {
    checks_.apply(batch);
    if (batch.rows.count == 0) return [] {};
    Rows rows = for_server(batch.rows);
    Bytes bytes = statement_.encode(rows);
    return [this, rows = std::move(rows), bytes = std::move(bytes), origins = batch.origins] {
      rows_ += insert(rows, bytes, origins, 0);
    };
  }

  Receipt finish() override {
    connection_.query(own_ ? "COMMIT" : "SET time_zone = " + literal(usual_zone_));
    return {.rows = rows_};
  }

 private:
  // LOAD DATA LOCAL turns errors into warnings, most of which name no row. So refused rows are tried again in halves.
  int64_t insert(const Rows& rows, const Bytes& bytes, const Origins& origins, int64_t first) const {
    if (statement_.loads() || bytes.size() <= longest_statement_) {
      connection_.query("SAVEPOINT _tablepub_batch");
      try {
        return statement_.run(connection_, bytes);
      } catch (const ConstraintError& error) {
        if (rows.count == 1) throw error.at(origins.place(first));
        connection_.query("ROLLBACK TO _tablepub_batch");
      }
    } else if (rows.count == 1) {
      throw Error(origins.place(first),
                  "the row is longer than the server's max_allowed_packet. Raise that, or allow local_infile.");
    }
    const Rows head = rows.slice(0, rows.count / 2);
    const Rows tail = rows.slice(head.count, rows.count - head.count);
    const int64_t taken = insert(head, statement_.encode(head), origins, first);
    return taken + insert(tail, statement_.encode(tail), origins, first + head.count);
  }

  std::unique_ptr<Connection> own_;
  Connection& connection_;
  std::vector<Held> held_;
  ValueChecks checks_;
  Statement statement_;
  size_t longest_statement_;
  std::string usual_zone_;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Stager> make_loader(Connection& connection, const Table& table, const Columns& columns,
                                    Context& context) {
  return std::make_unique<Loader>(nullptr, connection, table, columns, context);
}

std::unique_ptr<Stager> make_private_loader(const std::string& location, const Table& table, const Columns& columns,
                                            Context& context) {
  auto own = std::make_unique<Connection>(location, context);
  Connection& connection = *own;
  connection.take_over(Connection::kLoader);
  connection.query("START TRANSACTION");
  return std::make_unique<Loader>(std::move(own), connection, table, columns, context);
}

}  // namespace tablepub::mysql
