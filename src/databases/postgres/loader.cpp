#include "databases/postgres/loader.h"

#include <algorithm>
#include <deque>

#include "core/text.h"
#include "databases/database.h"
#include "databases/postgres/copy_in.h"
#include "databases/postgres/copy_rows.h"
#include "databases/text_rows.h"

namespace tablepub::postgres {
namespace {

// Workers encode batches, so the job's thread only sends them.
class Loader : public Stager {
 public:
  Loader(const LoadPlaces& places, const Table& table, const Columns& columns, bool frozen, Context& context)
      : connection_(*places.connections[0]),
        location_(places.location),
        table_(table),
        context_(context),
        held_(held_for(held_columns(connection_, table), columns)),
        binary_(!std::ranges::contains(held_, Wire::kOnlyText, &Held::wire)) {
    std::vector<std::string> names;
    for (Held& held : held_) {
      names.push_back(quote(held.column.name));
      // In another locale a point may group thousands.
      if (held.is_money && held.limits.places == 2) connection_.run("SET LOCAL lc_monetary = 'C'");
      if (!binary_ && held.limits.range) held.limits.range = four_digit_years(*held.column.type);
    }
    // Without --max-rejects the first refusal ends the job anyway, and COPY tells its line.
    const bool asks = context.job().rejects.allowed() && PQserverVersion(connection_.handle()) >= 160'000;
    checks_.emplace(std::vector<HeldColumn>(held_.begin(), held_.end()), context,
                    asks ? std::bind_front(&Loader::refused, this) : ValueChecks::AskServer());
    const std::string statement = fmt::format("COPY {} ({}) FROM STDIN (FORMAT {}{})", quote(table), join(names),
                                              binary_ ? "binary" : "text", frozen ? ", FREEZE" : "");
    for (const Connection* connection : places.connections)
      idle_.push_back(&copies_.emplace_back(*connection, statement, table.name, binary_));
    if (const size_t count = copies_.size(); count > 1)
      tasks_.emplace(threads_.emplace(static_cast<int>(count)), 4 * count);
  }

  int64_t batch_bytes() const override { return 512 << 10; }

  Finish prepare(Batch& batch) override {
    checks_->apply(batch);
    Rows rows = batch.rows;
    Bytes bytes;
    if (rows.count > 0 && binary_) {
      append_binary_rows(rows, held_, bytes);
    } else if (rows.count > 0) {
      for (ColumnData& column : rows.columns) {
        if (column->type->id() == arrow::Type::LIST) column = array_literals(*column);
      }
      append_text_rows(rows, {}, bytes);
    }
    Work work = [this, bytes = std::move(bytes), count = rows.count, origins = batch.origins]() mutable {
      send(bytes.view(), count, std::move(origins));
      return Finish();
    };
    return [this, work = std::move(work)]() mutable {
      if (tasks_) {
        tasks_->add(std::move(work));
      } else {
        work();
      }
    };
  }

  Receipt finish() override {
    if (tasks_) tasks_->finish_all();
    int64_t rows = 0;
    for (CopyIn& copy : copies_) rows += copy.finish();
    // Nothing else gathers statistics for the joins that follow.
    if (table_.name.starts_with(kStagingName)) connection_.run("ANALYZE " + quote(table_));
    return {.rows = rows};
  }

 private:
  void send(std::string_view bytes, int64_t rows, Origins origins) {
    std::unique_lock lock(idle_mutex_);
    // One that has failed is not given back, and the job ends with its error.
    if (idle_.empty()) return;
    CopyIn* copy = idle_.front();
    idle_.pop_front();
    lock.unlock();
    copy->send(bytes, rows, std::move(origins));
    lock.lock();
    idle_.push_back(copy);
  }

  std::vector<int64_t> refused(const Column& column, std::span<const std::string> texts) {
    std::vector<std::string> literals;
    for (const std::string& text : texts) literals.push_back(literal(text));
    const std::scoped_lock lock(mutex_);
    if (!checker_) checker_.emplace(location_, context_);
    std::vector<int64_t> positions;
    // A type that --pre-sql has made is not there for this connection.
    for (const Row& row : checker_->query(
             fmt::format("SELECT n - 1 FROM unnest(ARRAY[{0}]::text[]) WITH ORDINALITY v(text, n) "
                         "WHERE CASE WHEN to_regtype({1}) IS NOT NULL THEN NOT pg_input_is_valid(text, {1}) END",
                         join(literals), literal(column.declared)))) {
      positions.push_back(std::stoll(row[0]));
    }
    return positions;
  }

  const Connection& connection_;
  std::string location_;
  Table table_;
  Context& context_;
  std::vector<Held> held_;
  bool binary_;
  std::optional<ValueChecks> checks_;
  std::deque<CopyIn> copies_;
  std::mutex idle_mutex_;
  std::deque<CopyIn*> idle_;
  std::optional<Workers> threads_;
  std::optional<OrderedTasks> tasks_;
  std::mutex mutex_;
  std::optional<Connection> checker_;
};

}  // namespace

std::unique_ptr<Stager> make_loader(const LoadPlaces& places, const Table& table, const Columns& columns, bool frozen,
                                    Context& context) {
  return std::make_unique<Loader>(places, table, columns, frozen, context);
}

}  // namespace tablepub::postgres
