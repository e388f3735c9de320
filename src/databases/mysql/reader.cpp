#include "databases/mysql/reader.h"

#include "core/text_builder.h"
#include "databases/decimal_digits.h"
#include "formats/text/spelling.h"

namespace tablepub::mysql {
namespace {

constexpr unsigned kBinaryCharset = 63;

Column column_of(const MYSQL_FIELD& field) {
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  const auto integer = [&](int bits) { return parse_type(fmt::format("{}int{}", is_unsigned ? "u" : "", bits)); };
  Column column{.name = field.name, .type = arrow::utf8()};
  Type& type = column.type;
  switch (field.type) {
    case MYSQL_TYPE_NULL: type = arrow::null(); break;
    case MYSQL_TYPE_TINY: type = field.length == 1 ? arrow::boolean() : integer(8); break;
    case MYSQL_TYPE_SHORT: type = integer(16); break;
    case MYSQL_TYPE_YEAR: type = arrow::int16(); break;
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG: type = integer(32); break;
    case MYSQL_TYPE_LONGLONG: type = integer(64); break;
    case MYSQL_TYPE_BIT: type = field.length == 1 ? arrow::boolean() : arrow::uint64(); break;
    case MYSQL_TYPE_FLOAT: type = arrow::float32(); break;
    case MYSQL_TYPE_DOUBLE: type = arrow::float64(); break;
    case MYSQL_TYPE_DATE: type = arrow::date32(); break;
    case MYSQL_TYPE_TIME: type = parse_type("time"); break;
    case MYSQL_TYPE_DATETIME: type = parse_type("timestamp"); break;
    case MYSQL_TYPE_TIMESTAMP: type = parse_type("timestamptz"); break;
    case MYSQL_TYPE_NEWDECIMAL: {
      // The length counts the sign and the point.
      const auto digits = static_cast<int>(field.length - (is_unsigned ? 0 : 1) - (field.decimals > 0 ? 1 : 0));
      type = digits > kMaxDecimalDigits ? nullptr
                                        : arrow::decimal128(std::max(1, digits), static_cast<int>(field.decimals));
      break;
    }
    case MYSQL_TYPE_JSON:
      column.declared = "json";
      column.dialect = "mysql";
      break;
    default:
      if (field.charsetnr == kBinaryCharset) type = arrow::binary();
  }
  return column;
}

// A prepared statement's rows come in binary. As text, the server would round a FLOAT to six digits.
class Result : public QueryResult {
 public:
  Result(Connection& connection, const std::string& sql)
      : connection_(connection), statement_(mysql_stmt_init(connection.handle()), mysql_stmt_close) {
    check(mysql_stmt_prepare(statement_.get(), sql.data(), sql.size()) == 0);
    if (mysql_stmt_field_count(statement_.get()) == 0) wrong_usage("--query must be a statement that returns columns.");
    // The zone counts only for TIMESTAMP columns, and the query may depend on it otherwise.
    if (std::ranges::contains(fields(), MYSQL_TYPE_TIMESTAMP, &MYSQL_FIELD::type)) {
      usual_zone_ = connection.value("SELECT @@time_zone");
      connection.query("SET time_zone = '+00:00'");
    }
    check(mysql_stmt_execute(statement_.get()) == 0);
    const auto described = fields();
    values_.resize(described.size());
    for (size_t i = 0; i < described.size(); ++i) {
      columns_.push_back(column_of(described[i]));
      binds_.push_back(bind(described[i], values_[i]));
    }
    check(mysql_stmt_bind_result(statement_.get(), binds_.data()) == 0);
  }

  ~Result() override {
    if (!ended_) connection_.cut();
  }

  Columns columns() const override {
    Columns columns = columns_;
    for (size_t i = 0; ended_ && i < columns.size(); ++i) {
      if (!columns[i].type) columns[i].type = values_[i].digits.type();
    }
    return columns;
  }

  Chunk next(int64_t bytes) override {
    std::vector<TextBuilder> texts(columns_.size());
    Rows rows;
    for (int64_t size = 0; !ended_ && size < bytes; ++rows.count) {
      const int result = mysql_stmt_fetch(statement_.get());
      check(result != 1);
      ended_ = result == MYSQL_NO_DATA;
      if (ended_ && !usual_zone_.empty()) connection_.query("SET time_zone = " + literal(usual_zone_));
      if (ended_) break;
      for (size_t i = 0; i < texts.size(); ++i) {
        const size_t before = texts[i].bytes.size();
        values_[i].null != 0 ? texts[i].add_null() : add_value(i, texts[i]);
        size += static_cast<int64_t>(texts[i].bytes.size() - before) + 4;
      }
    }
    for (size_t i = 0; i < texts.size(); ++i) {
      const Type& type = columns_[i].type;
      rows.columns.push_back(texts[i].finish(type && type->id() == arrow::Type::BINARY ? type : arrow::utf8()));
      if (!type) values_[i].digits.add(*rows.columns[i]);
    }
    return {rows.count, [rows] { return rows; }};
  }

 private:
  struct Value {
    alignas(8) std::array<char, 256> bytes{};
    unsigned long size = 0;
    my_bool null = 0;
    bool is_bits = false;
    DecimalDigits digits;
  };

  std::span<const MYSQL_FIELD> fields() const {
    return {mariadb_stmt_fetch_fields(statement_.get()), mysql_stmt_field_count(statement_.get())};
  }

  void check(bool fine) const {
    if (!fine) connection_.raise(mysql_stmt_errno(statement_.get()), mysql_stmt_error(statement_.get()));
  }

  static MYSQL_BIND bind(const MYSQL_FIELD& field, Value& value) {
    const auto among = [&](std::initializer_list<enum_field_types> types) {
      return std::ranges::contains(types, field.type);
    };
    MYSQL_BIND bind{.length = &value.size,
                    .is_null = &value.null,
                    .buffer = value.bytes.data(),
                    .buffer_length = value.bytes.size()};
    bind.is_unsigned = static_cast<my_bool>((field.flags & UNSIGNED_FLAG) != 0);
    bind.buffer_type =
        among({MYSQL_TYPE_TINY, MYSQL_TYPE_SHORT, MYSQL_TYPE_INT24, MYSQL_TYPE_LONG, MYSQL_TYPE_LONGLONG,
               MYSQL_TYPE_YEAR})
            ? MYSQL_TYPE_LONGLONG
        : among({MYSQL_TYPE_FLOAT, MYSQL_TYPE_DOUBLE, MYSQL_TYPE_DATE, MYSQL_TYPE_DATETIME, MYSQL_TYPE_TIMESTAMP})
            ? field.type
            : MYSQL_TYPE_STRING;
    value.is_bits = field.type == MYSQL_TYPE_BIT;
    return bind;
  }

  // A zero date is spelled like any other, and then found not to exist.
  static char* spell_time(char* out, const MYSQL_TIME& time, enum_field_types type) {
    out = digits::write_padded(out, time.year, 4);
    for (const unsigned part : {time.month, time.day})
      out = digits::write_padded(std::ranges::fill_n(out, 1, '-'), part, 2);
    if (type == MYSQL_TYPE_DATE) return out;
    *out = ' ';
    out = spelling::time_of_day(out + 1, time.hour * 3600 + time.minute * 60 + time.second, time.second_part * 1000);
    return std::ranges::fill_n(out, type == MYSQL_TYPE_TIMESTAMP && time.year > 0 ? 1 : 0, 'Z');
  }

  void add_value(size_t column, TextBuilder& texts) {
    const Value& value = values_[column];
    MYSQL_BIND bind = binds_[column];
    const char* bytes = value.bytes.data();
    char* out = texts.bytes.room(std::max<size_t>(spelling::kLongest, value.size));
    if (value.is_bits) {
      uint64_t number = 0;
      for (const char byte : std::string_view(bytes, value.size)) number = (number << 8) | static_cast<uint8_t>(byte);
      out = digits::write(out, number);
    } else if (bind.buffer_type == MYSQL_TYPE_LONGLONG) {
      out = bind.is_unsigned != 0 ? digits::write(out, load<uint64_t>(bytes))
                                  : spelling::integer(out, load<int64_t>(bytes));
    } else if (bind.buffer_type == MYSQL_TYPE_FLOAT) {
      out = spelling::shortest(out, load<float>(bytes), '.');
    } else if (bind.buffer_type == MYSQL_TYPE_DOUBLE) {
      out = spelling::floating(out, load<double>(bytes), '.');
    } else if (bind.buffer_type != MYSQL_TYPE_STRING) {
      out = spell_time(out, load<MYSQL_TIME>(bytes), bind.buffer_type);
    } else if (value.size <= value.bytes.size()) {
      out = std::copy_n(bytes, value.size, out);
    } else {
      bind.buffer = std::exchange(out, out + value.size);
      bind.buffer_length = value.size;
      check(mysql_stmt_fetch_column(statement_.get(), &bind, column, 0) == 0);
    }
    texts.bytes.end_at(out);
    texts.end_value();
  }

  Connection& connection_;
  std::unique_ptr<MYSQL_STMT, my_bool (*)(MYSQL_STMT*)> statement_;
  Columns columns_;
  std::vector<Value> values_;
  std::vector<MYSQL_BIND> binds_;
  std::string usual_zone_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<QueryResult> read(Connection& connection, const std::string& sql) {
  return std::make_unique<Result>(connection, sql);
}

}  // namespace tablepub::mysql
