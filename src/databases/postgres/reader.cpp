#include "databases/postgres/reader.h"

#include <arrow/util/bitmap_generate.h>

#include <bit>
#include <mutex>

#include "core/text.h"
#include "core/text_builder.h"
#include "databases/decimal_digits.h"
#include "databases/endless_times.h"
#include "databases/postgres/type_map.h"

namespace tablepub::postgres {
namespace {

using Id = arrow::Type;

template <class T>
T big_endian(const char* bytes) {
  return std::byteswap(load<T>(bytes));
}

// Takes one column after another from rows in binary COPY's form.
class RowDecoder {
 public:
  RowDecoder(const Bytes& bytes, std::span<const uint32_t> starts) {
    for (const uint32_t start : starts) cursors_.push_back(bytes.data() + start);
  }

  ColumnData next(const Held& held) {
    const Type& type = held.column.type;
    if (held.wire != Wire::kFixed) return texts(type && type->id() == Id::BINARY ? type : arrow::utf8());
    switch (type->id()) {
      case Id::BOOL: return booleans();
      case Id::INT16: return values<int16_t>(type, 0);
      case Id::INT32:
      case Id::FLOAT: return values<int32_t>(type, 0);
      case Id::DATE32: return spell_out_infinities(values<int32_t>(type, kEpochDays));
      default: return spell_out_infinities(values<int64_t>(type, type->id() == Id::TIMESTAMP ? kEpochMicros : 0));
    }
  }

 private:
  template <class T>
  ColumnData values(const Type& type, T epoch) {
    const auto buffer = allocate(cursors_.size() * sizeof(T));
    T* out = buffer->template mutable_data_as<T>();
    std::vector<int64_t> nulls;
    for (size_t row = 0; row < cursors_.size(); ++row) {
      const char*& at = cursors_[row];
      const bool null = load<int32_t>(at) == -1;
      const T value = null ? 0 : big_endian<T>(at + 4);
      at += null ? 4 : 4 + sizeof(T);
      if (null) nulls.push_back(static_cast<int64_t>(row));
      const bool infinite = value == std::numeric_limits<T>::min() || value == std::numeric_limits<T>::max();
      if (__builtin_add_overflow(value, infinite ? 0 : epoch, &out[row]))
        fail("a timestamp is after the year 294247. Cast its column to text in --query.");
    }
    const int64_t rows = std::ssize(cursors_);
    return arrow::ArrayData::Make(type, rows, {validity_without(nulls, rows), buffer}, std::ssize(nulls));
  }

  ColumnData booleans() {
    ColumnData data = values<int8_t>(arrow::boolean(), 0);
    const auto bits = allocate((data->length + 7) / 8);
    const uint8_t* byte = data->buffers[1]->data();
    arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, data->length, [&] { return *byte++ != 0; });
    data->buffers[1] = bits;
    return data;
  }

  ColumnData texts(const Type& type) {
    TextBuilder builder;
    for (const char*& at : cursors_) {
      const auto size = big_endian<int32_t>(std::exchange(at, at + 4));
      if (size < 0) {
        builder.add_null();
        continue;
      }
      char* out = builder.bytes.room(size);
      copy_loosely(out, std::exchange(at, at + size), size);
      builder.bytes.end_at(out + size);
      builder.end_value();
    }
    return builder.finish(type);
  }

  std::vector<const char*> cursors_;
};

// Values of a fixed size come in binary, which saves the server most of its work. The rest come as text.
class Result : public QueryResult {
 public:
  Result(const Connection& connection, const std::string& sql) : connection_(connection) {
    connection.run("SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex");
    connection.checked(PQprepare(connection.handle(), "", sql.c_str(), 0, nullptr));
    const Reply shape = connection.checked(PQdescribePrepared(connection.handle(), ""));
    std::vector<std::string> types;
    for (int i = 0; i < PQnfields(shape.get()); ++i)
      types.push_back(fmt::format("({}, {}::oid, {})", i, PQftype(shape.get(), i), PQfmod(shape.get(), i)));
    if (types.empty()) wrong_usage("--query must be a statement that returns columns.");
    held_ = resolve_types(connection, fmt::format("SELECT * FROM (VALUES {}) v(n, type, typmod)", join(types)));
    digits_.resize(held_.size());
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (size_t i = 0; i < held_.size(); ++i) {
      Held& held = held_[i];
      held.column.name = PQfname(shape.get(), static_cast<int>(i));
      if (held.is_built_in) held.column.dialect = "postgresql";
      if (!held.column.type && held.limits.form != Limits::Form::kNumber) held.column.type = arrow::utf8();
      values.push_back(fmt::format(fmt::runtime(expression(held)), names.emplace_back(fmt::format("c{}", i))));
    }
    copy_ =
        fmt::format("COPY (SELECT {} FROM (\n{}\n) q({})) TO STDOUT (FORMAT binary)", join(values), sql, join(names));
  }

  Columns columns() const override {
    Columns columns;
    for (size_t i = 0; i < held_.size(); ++i) {
      const Column& column = held_[i].column;
      columns.push_back({.name = column.name,
                         .type = column.type || !ended_ ? column.type : digits_[i].type(),
                         .declared = column.declared,
                         .dialect = column.dialect});
    }
    return columns;
  }

  Chunk next(int64_t size) override {
    constexpr int kHeader = 19;
    const bool starts = !copy_.empty();
    if (starts) connection_.run(std::exchange(copy_, ""));
    Bytes bytes;
    bytes.room(size + 4096);
    std::vector<uint32_t> rows;
    for (int skip = starts ? kHeader : 0; !ended_ && std::cmp_less(bytes.size(), size); skip = 0) {
      char* message = nullptr;
      const int length = PQgetCopyData(connection_.handle(), &message, /*async=*/0);
      const std::unique_ptr<char, void (*)(void*)> owner(message, PQfreemem);
      if (length < 0) {
        connection_.checked(connection_.last_reply().release());
        ended_ = true;
      } else if (length > skip + 2) {
        rows.push_back(bytes.size());
        bytes.append({message + skip + 2, message + length});
      }
    }
    const int64_t count = std::ssize(rows);
    return {count, [this, bytes = std::move(bytes), rows = std::move(rows)] { return decode(bytes, rows); }};
  }

 private:
  static const char* expression(const Held& held) {
    if (held.wire == Wire::kFixed || held.wire == Wire::kBytes) return "{0}";
    if (held.is_money) return is_list(held) ? "{0}::numeric[]::text" : "{0}::numeric::text";
    // Some casts to text differ from how the type prints.
    return held.wire != Wire::kOnlyText || is_list(held) ? "{0}::text"
                                                         : "CASE WHEN num_nulls({0}) = 0 THEN format('%s', {0}) END";
  }

  static bool is_list(const Held& held) { return held.column.type && held.column.type->id() == Id::LIST; }

  Rows decode(const Bytes& bytes, std::span<const uint32_t> starts) {
    RowDecoder decoder(bytes, starts);
    Rows rows{.count = std::ssize(starts)};
    for (size_t i = 0; i < held_.size(); ++i) {
      rows.columns.push_back(decoder.next(held_[i]));
      if (held_[i].column.type) continue;
      const std::scoped_lock lock(mutex_);
      digits_[i].add(*rows.columns[i]);
    }
    return rows;
  }

  const Connection& connection_;
  std::vector<Held> held_;
  std::string copy_;  // Until it has started.
  bool ended_ = false;
  std::mutex mutex_;
  std::vector<DecimalDigits> digits_;
};

}  // namespace

std::unique_ptr<QueryResult> read(const Connection& connection, const std::string& sql) {
  return std::make_unique<Result>(connection, sql);
}

}  // namespace tablepub::postgres
