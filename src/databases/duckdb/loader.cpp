#include "databases/duckdb/loader.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>

#include <algorithm>
#include <future>

#include "core/text.h"
#include "databases/duckdb/batch_stream.h"

namespace tablepub::duckdb {
namespace {

constexpr int64_t kRowGroup = 122'880;

std::vector<Type> types_of(std::span<const HeldColumn> held) {
  std::vector<Type> types;
  for (const HeldColumn& one : held) types.push_back(one.column.type ? one.column.type : arrow::utf8());
  return types;
}

Rows joined(std::span<const Rows> runs) {
  if (runs.size() == 1) return runs[0];
  Rows rows{.count = count_rows(runs)};
  for (size_t column = 0; column < runs[0].columns.size(); ++column) {
    arrow::ArrayVector pieces;
    for (const Rows& run : runs) pieces.push_back(arrow::MakeArray(run.columns[column]));
    rows.columns.push_back(unwrap(arrow::Concatenate(pieces))->data());
  }
  return rows;
}

// One INSERT ... SELECT runs for as long as the job reads, since only that compresses on all threads.
class Loader : public Stager {
 public:
  Loader(const LoadPlaces& places, const std::string& insert, std::vector<HeldColumn> held, Context& context)
      : context_(context),
        writer_(places.writer),
        sql_(fmt::format("{} SELECT * FROM {}.input", insert, places.side_database)),
        checker_(places.side),
        stream_(types_of(held)),
        checks_(std::move(held), context, std::bind_front(&Loader::refused, this)) {
    if (Library::get().arrow_scan(places.side.handle(), "input", stream_.get()) != 0)
      fail("DuckDB does not take the input's types.");
  }

  ~Loader() override { stream_.end(/*whole=*/false); }

  Finish prepare(Batch& batch) override {
    checks_.apply(batch);
    return [this, rows = batch.rows]() mutable {
      if (rows.count == 0) return;
      if (!inserted_.valid()) start(rows);
      bytes_ += rows.bytes();
      gathered_.push_back(std::move(rows));
      while (!gathered_.empty() &&
             (bytes_ > most_bytes_ || count_rows(gathered_) >= kRowGroup - rows_sent_ % kRowGroup))
        send();
    };
  }

  Receipt finish() override {
    if (!inserted_.valid()) return {};
    while (count_rows(gathered_) > 0) send();
    stream_.end(/*whole=*/true);
    const int64_t rows = result();
    writer_.execute(fmt::format("SET threads = {}; SET preserve_insertion_order = true", context_.workers().size()));
    return {.rows = rows};
  }

 private:
  // To keep the order on several threads, DuckDB needs batches that are exactly row groups; others it copies, and holds
  // in memory. Where those would be too large, each thread fills its own, for which it needs about 1 MB a column.
  void start(const Rows& sample) {
    const int64_t threads = context_.workers().size();
    const int64_t room = context_.row_budget() / (4 * threads + 2);
    if (sample.bytes() * kRowGroup / sample.count < room) {
      most_bytes_ = room * 3 / 2;
    } else {
      const int64_t affordable =
          std::clamp<int64_t>((context_.row_budget() >> 20) / std::ssize(sample.columns), 1, threads);
      const int64_t used = context_.job().output.keep_order ? 1 : affordable;
      writer_.execute(fmt::format("SET threads = {}; SET preserve_insertion_order = {}", used, used == 1));
    }
    inserted_ = std::async(std::launch::async, [this] {
      try {
        return writer_.execute(sql_);
      } catch (...) {
        stream_.end(/*whole=*/false);
        throw;
      }
    });
  }

  void send() {
    const int64_t all = count_rows(gathered_);
    Rows rows = joined(slice_rows(gathered_, 0, std::min(all, kRowGroup - rows_sent_ % kRowGroup)));
    gathered_ = rows.count == all ? std::vector<Rows>() : slice_rows(gathered_, rows.count, all - rows.count);
    bytes_ = 0;
    rows_sent_ += rows.count;
    if (!stream_.push(std::move(rows))) result();
  }

  int64_t result() {
    try {
      return inserted_.get();
    } catch (const ConstraintError& error) {
      throw error.at({.file = "the input"});
    }
  }

  std::vector<int64_t> refused(const Column& column, std::span<const std::string> texts) {
    std::string list;
    for (const std::string& text : texts)
      list += fmt::format("'{}',",
                          replace_all(replace_all(text, "'", "''"), std::string_view("\0", 1), "' || chr(0) || '"));
    const std::scoped_lock lock(mutex_);
    std::vector<int64_t> positions;
    for (const Row& row : checker_.query(fmt::format(
             "SELECT n - 1 FROM unnest([{}]) WITH ORDINALITY v(text, n) WHERE TRY(CAST(text AS {})) IS NULL", list,
             column.declared)))
      positions.push_back(std::stoll(row[0]));
    return positions;
  }

  Context& context_;
  const Connection& writer_;
  std::string sql_;
  std::vector<Rows> gathered_;
  int64_t bytes_ = 0;
  int64_t most_bytes_ = 0;
  int64_t rows_sent_ = 0;
  std::mutex mutex_;
  Connection checker_;
  BatchStream stream_;
  ValueChecks checks_;
  std::future<int64_t> inserted_;
};

}  // namespace

std::unique_ptr<Stager> make_loader(const LoadPlaces& places, const std::string& insert, std::vector<HeldColumn> held,
                                    Context& context) {
  return std::make_unique<Loader>(places, insert, std::move(held), context);
}

}  // namespace tablepub::duckdb
