#include "databases/mysql/loader.h"

#include <arrow/compute/cast.h>
#include <arrow/datum.h>

#include <algorithm>
#include <deque>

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

// Checks and encodes batches on workers, and sends them through any connection.
class Sender {
 public:
  using Send = std::move_only_function<void(Connection&) const>;

  Sender(Connection& connection, const Table& table, const Columns& columns, Context& context)
      : held_(held_for(held_columns(connection, table), columns)),
        checks_({held_.begin(), held_.end()}, context),
        statement_(table, held_, connection.value("SELECT @@local_infile") == "1"),
        longest_statement_(std::stoull(connection.value("SELECT @@max_allowed_packet")) - 1024) {}

  // Returns the statement that undoes it. Otherwise the zone stays, since defaults such as NOW() depend on it.
  std::string set_zone(Connection& connection) const {
    const std::string undo = "SET time_zone = " + literal(connection.value("SELECT @@time_zone"));
    if (std::ranges::any_of(held_, [](const Held& held) { return held.column.type && is_zoned(*held.column.type); }))
      connection.query("SET time_zone = '+00:00'");
    return undo;
  }

  Send prepare(Batch& batch) {
    checks_.apply(batch);
    if (batch.rows.count == 0) return [](Connection&) {};
    Rows rows = for_server(batch.rows);
    Bytes bytes = statement_.encode(rows);
    return [this, rows = std::move(rows), bytes = std::move(bytes), origins = batch.origins](Connection& connection) {
      rows_ += insert(connection, rows, bytes, origins, 0);
    };
  }

  int64_t rows() const { return rows_; }

 private:
  // LOAD DATA LOCAL turns errors into warnings, most of which name no row. So refused rows are tried again in halves.
  int64_t insert(Connection& connection, const Rows& rows, const Bytes& bytes, const Origins& origins,
                 int64_t first) const {
    if (statement_.loads() || bytes.size() <= longest_statement_) {
      connection.query("SAVEPOINT _tablepub_batch");
      try {
        return statement_.run(connection, bytes);
      } catch (const ConstraintError& error) {
        if (rows.count == 1) throw error.at(origins.place(first));
        connection.query("ROLLBACK TO _tablepub_batch");
      }
    } else if (rows.count == 1) {
      throw Error(origins.place(first),
                  "the row is longer than the server's max_allowed_packet. Raise that, or allow local_infile.");
    }
    const Rows head = rows.slice(0, rows.count / 2);
    const Rows tail = rows.slice(head.count, rows.count - head.count);
    const int64_t taken = insert(connection, head, statement_.encode(head), origins, first);
    return taken + insert(connection, tail, statement_.encode(tail), origins, first + head.count);
  }

  std::vector<Held> held_;
  ValueChecks checks_;
  Statement statement_;
  size_t longest_statement_;
  std::atomic<int64_t> rows_ = 0;
};

class Loader : public Stager {
 public:
  Loader(Connection& connection, const Table& table, const Columns& columns, Context& context)
      : connection_(connection),
        sender_(connection, table, columns, context),
        restore_zone_(sender_.set_zone(connection)) {}

  Finish prepare(Batch& batch) override {
    return [this, send = sender_.prepare(batch)] { send(connection_); };
  }

  Receipt finish() override {
    connection_.query(restore_zone_);
    return {.rows = sender_.rows()};
  }

 private:
  Connection& connection_;
  Sender sender_;
  std::string restore_zone_;
};

class PrivateLoader : public Stager {
 public:
  PrivateLoader(const std::string& location, const Table& table, const Columns& columns, Context& context)
      : sender_(connections_.emplace_back(location, context), table, columns, context) {
    // With a key or a counter, rows in another order would get other numbers, or the first of two would be blamed.
    const bool ordered = context.job().output.keep_order || !attachments(connections_[0], table).empty();
    const int count = ordered ? 1 : std::clamp(context.workers().size(), 2, kMostLoaders);
    while (std::ssize(connections_) < count) connections_.emplace_back(location, context);
    for (Connection& connection : connections_) {
      sender_.set_zone(connection);
      connection.query("START TRANSACTION");
      idle_.push_back(&connection);
      connection.take_over(static_cast<int>(idle_.size()));
    }
    tasks_.emplace(threads_.emplace(count), count + 1);
  }

  Finish prepare(Batch& batch) override {
    return [this, send = sender_.prepare(batch)]() mutable {
      tasks_->add([this, send = std::move(send)] {
        std::unique_lock lock(mutex_);
        // One that has failed is not given back, and the job ends with its error.
        if (idle_.empty()) fail("an earlier batch has failed.");
        Connection* connection = idle_.back();
        idle_.pop_back();
        lock.unlock();
        send(*connection);
        lock.lock();
        idle_.push_back(connection);
        return Finish();
      });
    };
  }

  Receipt finish() override {
    tasks_->finish_all();
    for (Connection& connection : connections_) connection.query("COMMIT");
    return {.rows = sender_.rows()};
  }

 private:
  std::deque<Connection> connections_;
  Sender sender_;
  std::mutex mutex_;
  std::vector<Connection*> idle_;
  std::optional<Workers> threads_;
  std::optional<OrderedTasks> tasks_;
};

}  // namespace

std::unique_ptr<Stager> make_loader(Connection& connection, const Table& table, const Columns& columns,
                                    Context& context) {
  return std::make_unique<Loader>(connection, table, columns, context);
}

std::unique_ptr<Stager> make_private_loader(const std::string& location, const Table& table, const Columns& columns,
                                            Context& context) {
  return std::make_unique<PrivateLoader>(location, table, columns, context);
}

}  // namespace tablepub::mysql
