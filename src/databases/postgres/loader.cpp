#include "databases/postgres/loader.h"

#include <algorithm>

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
  Loader(const Connection& connection, std::string location, const Table& table, const Columns& columns, bool frozen,
         Context& context)
      : connection_(connection),
        location_(std::move(location)),
        table_(table),
        context_(context),
        held_(held_for(held_columns(connection, table), columns)),
        binary_(!std::ranges::contains(held_, Wire::kOnlyText, &Held::wire)) {
    std::vector<std::string> names;
    for (Held& held : held_) {
      names.push_back(quote(held.column.name));
      // In another locale a point may group thousands.
      if (held.is_money && held.limits.places == 2) connection.run("SET LOCAL lc_monetary = 'C'");
      if (!binary_ && held.limits.range) held.limits.range = four_digit_years(*held.column.type);
    }
    // Without --max-rejects the first refusal ends the job anyway, and COPY tells its line.
    const bool asks = context.job().rejects.allowed() && PQserverVersion(connection.handle()) >= 160'000;
    checks_.emplace(std::vector<HeldColumn>(held_.begin(), held_.end()), context,
                    asks ? std::bind_front(&Loader::refused, this) : ValueChecks::AskServer());
    copy_.emplace(connection,
                  fmt::format("COPY {} ({}) FROM STDIN (FORMAT {}{})", quote(table), join(names),
                              binary_ ? "binary" : "text", frozen ? ", FREEZE" : ""),
                  table.name, binary_);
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
    return [this, bytes = std::move(bytes), count = rows.count, origins = batch.origins]() mutable {
      copy_->send(bytes.view(), count, std::move(origins));
    };
  }

  Receipt finish() override {
    const int64_t rows = copy_->finish();
    // Nothing else gathers statistics for the joins that follow.
    if (table_.name.starts_with(kStagingName)) connection_.run("ANALYZE " + quote(table_));
    return {.rows = rows};
  }

 private:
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
  std::optional<CopyIn> copy_;
  std::mutex mutex_;
  std::optional<Connection> checker_;
};

}  // namespace

std::unique_ptr<Stager> make_loader(const Connection& connection, const std::string& location, const Table& table,
                                    const Columns& columns, bool frozen, Context& context) {
  return std::make_unique<Loader>(connection, location, table, columns, frozen, context);
}

}  // namespace tablepub::postgres
