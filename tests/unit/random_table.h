#pragma once

#include <arrow/api.h>

#include "core/error.h"
#include "core/rows.h"
#include "random.h"

namespace tablepub {

template <class Builder>
ColumnData random_values(const Type& type, int64_t rows, Random& random, const auto& make) {
  // Few distinct values, long runs and many NULLs each take another path.
  std::vector<decltype(make())> pool;
  for (size_t size = random.pick(std::array{1, 3, 300, 100'000}); size > 0 && std::ssize(pool) <= rows; --size)
    pool.push_back(make());
  const size_t null_one_in = random.pick(std::array{0, 0, 2, 50, 1});
  const size_t run = random.pick(std::array{1, 1, 40});
  Builder builder(type, arrow::default_memory_pool());
  for (int64_t row = 0, at = 0; row < rows; ++row) {
    if (row % run == 0) at = static_cast<int64_t>(random.below(pool.size()));
    check(null_one_in > 0 && random.one_in(null_one_in) ? builder.AppendNull() : builder.Append(pool[at]));
  }
  return unwrap(builder.Finish())->data();
}

inline ColumnData random_column(const Type& type, int64_t rows, Random& random) {
  const auto any_size = [&] { return static_cast<int64_t>(random.bits()) >> random.below(64); };
  const auto real = [&] {
    const auto wild = std::bit_cast<double>(random.bits());
    return random.one_in(3) && !std::isnan(wild)
               ? wild
               : static_cast<double>(any_size() >> 20) / std::pow(10, random.below(8));
  };
  const auto words = [&] {
    const std::array tricky = {"",    "NA",    "NULL", "12",  "-1.5", "true",   " 7",  "00501",
                               "1e5", "é東京", "nan",  "a,b", "\"",   "x\r\ny", "\\N", "'q'"};
    return random.one_in(3) ? std::string(random.pick(tricky))
                            : random.text("abcde   ,;\"\n", random.one_in(9) ? 200 : 20);
  };
  constexpr int64_t kDays = 3'652'059;  // From the year 1 to 9999.
  const auto day = [&] { return static_cast<int32_t>(random.below(kDays)) - 719'162; };
  const auto micros = [&] {
    return static_cast<int64_t>(random.below(86'400) * 1'000'000 + random.pick(std::array{0, 1, 500'000, 123'456}));
  };
  switch (type->id()) {
    case arrow::Type::BOOL:
      return random_values<arrow::BooleanBuilder>(type, rows, random,
                                                  [&] { return static_cast<uint8_t>(random.below(2)); });
    case arrow::Type::INT16:
      return random_values<arrow::Int16Builder>(type, rows, random, [&] { return static_cast<int16_t>(any_size()); });
    case arrow::Type::INT32:
      return random_values<arrow::Int32Builder>(type, rows, random, [&] { return static_cast<int32_t>(any_size()); });
    case arrow::Type::INT64: return random_values<arrow::Int64Builder>(type, rows, random, any_size);
    case arrow::Type::FLOAT:
      return random_values<arrow::FloatBuilder>(type, rows, random,
                                                [&] { return static_cast<float>(any_size()) / 977; });
    case arrow::Type::DOUBLE: return random_values<arrow::DoubleBuilder>(type, rows, random, real);
    case arrow::Type::DECIMAL128:
      return random_values<arrow::Decimal128Builder>(type, rows, random, [&] {
        return arrow::Decimal128(arrow::Decimal128(any_size()) * (random.one_in(4) ? any_size() : 1));
      });
    case arrow::Type::DATE32: return random_values<arrow::Date32Builder>(type, rows, random, day);
    case arrow::Type::TIME64: return random_values<arrow::Time64Builder>(type, rows, random, micros);
    case arrow::Type::TIMESTAMP:
      return random_values<arrow::TimestampBuilder>(type, rows, random,
                                                    [&] { return day() * int64_t{86'400'000'000} + micros(); });
    default: return random_values<arrow::StringBuilder>(type, rows, random, words);
  }
}

// The first column counts the rows, so that none is without a value.
inline std::pair<Columns, Rows> random_table(Random& random, int64_t count) {
  arrow::Int64Builder numbers;
  for (int64_t row = 0; row < count; ++row) check(numbers.Append(row));
  Columns columns = {{.name = "n", .type = arrow::int64()}};
  Rows rows{{unwrap(numbers.Finish())->data()}, count};
  const std::array types = {"boolean",       "int16",         "int32",          "int64", "float32", "double",
                            "decimal(38,0)", "decimal(38,3)", "decimal(38,21)", "date",  "time",    "timestamp",
                            "timestamptz",   "text",          "text",           "text"};
  for (size_t i = 1 + random.below(6); i > 0; --i) {
    columns.push_back({.name = fmt::format("c{}", i), .type = parse_type(random.pick(types))});
    rows.columns.push_back(random_column(columns.back().type, count, random));
  }
  return {columns, rows};
}

inline std::shared_ptr<arrow::Table> as_table(const Columns& columns, std::span<const Rows> runs) {
  arrow::FieldVector fields;
  for (const Column& column : columns) fields.push_back(arrow::field(column.name, column.type));
  const auto schema = arrow::schema(fields);
  arrow::RecordBatchVector batches;
  for (const Rows& run : runs) batches.push_back(arrow::RecordBatch::Make(schema, run.count, run.columns));
  const auto table = unwrap(arrow::Table::FromRecordBatches(schema, batches));
  check(table->ValidateFull());
  return table;
}

// Cut at random places, so that runs start in the middle of bytes of their bitmaps.
inline std::vector<Rows> random_runs(const Rows& rows, Random& random) {
  std::vector<Rows> runs;
  for (int64_t first = 0; first < rows.count; first += runs.back().count) {
    runs.push_back(rows.slice(first, 1 + static_cast<int64_t>(random.below(rows.count - first))));
  }
  return runs;
}

}  // namespace tablepub
