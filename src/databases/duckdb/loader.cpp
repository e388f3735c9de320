#include "databases/duckdb/loader.h"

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
      if (rows.count > 0 && !stream_.push(std::move(rows))) result();
    };
  }

  Receipt finish() override {
    stream_.end(/*whole=*/true);
    return {.rows = result()};
  }

 private:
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
