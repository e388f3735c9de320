#include "databases/duckdb/loader.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>

#include <future>

#include "core/text.h"
#include "databases/duckdb/batch_stream.h"

namespace tablepub::duckdb {
namespace {

std::vector<Type> types_of(std::span<const HeldColumn> held) {
  std::vector<Type> types;
  for (const HeldColumn& one : held) types.push_back(one.column.type ? one.column.type : arrow::utf8());
  return types;
}

// One INSERT ... SELECT runs for as long as the job reads, since only that compresses on all threads.
class Loader : public Stager {
 public:
  Loader(const LoadPlaces& places, const std::string& insert, std::vector<HeldColumn> held, Context& context)
      : checker_(places.side),
        stream_(types_of(held)),
        checks_(std::move(held), context, std::bind_front(&Loader::refused, this)) {
    if (Library::get().arrow_scan(places.side.handle(), "input", stream_.get()) != 0)
      fail("DuckDB does not take the input's types.");
    inserted_ = std::async(
        std::launch::async,
        [this, &writer = places.writer, sql = fmt::format("{} SELECT * FROM {}.input", insert, places.side_database)] {
          try {
            return writer.execute(sql);
          } catch (...) {
            stream_.end(/*whole=*/false);
            throw;
          }
        });
  }

  ~Loader() override { stream_.end(/*whole=*/false); }

  Finish prepare(Batch& batch) override {
    checks_.apply(batch);
    return [this, rows = batch.rows]() mutable {
      bytes_ += rows.bytes();
      gathered_.push_back(std::move(rows));
      if (count_rows(gathered_) >= kRowGroup - rows_sent_ % kRowGroup || bytes_ > kMostBytes) send();
    };
  }

  Receipt finish() override {
    while (count_rows(gathered_) > 0) send();
    stream_.end(/*whole=*/true);
    return {.rows = result()};
  }

 private:
  // DuckDB writes a batch that is exactly a row group at once. Others it copies into row groups first.
  static constexpr int64_t kRowGroup = 122'880;
  static constexpr int64_t kMostBytes = 24 << 20;

  void send() {
    const int64_t all = count_rows(gathered_);
    Rows rows{.count = std::min(all, kRowGroup - rows_sent_ % kRowGroup)};
    const auto runs = slice_rows(gathered_, 0, rows.count);
    for (size_t column = 0; column < runs[0].columns.size(); ++column) {
      arrow::ArrayVector pieces;
      for (const Rows& run : runs) pieces.push_back(arrow::MakeArray(run.columns[column]));
      rows.columns.push_back(unwrap(arrow::Concatenate(pieces))->data());
    }
    gathered_ = slice_rows(gathered_, rows.count, all - rows.count);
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

  std::vector<Rows> gathered_;
  int64_t bytes_ = 0;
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
