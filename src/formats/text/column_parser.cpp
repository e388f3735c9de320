#include "formats/text/column_parser.h"

#include <arrow/type_traits.h>
#include <arrow/util/bitmap_generate.h>

#include "core/bytes.h"
#include "core/text.h"
#include "formats/text/fast_paths.h"
#include "formats/text/nested_parser.h"

namespace tablepub {
namespace {

// What all parsers share: the validity bitmap.
class NullableParser : public ColumnParser {
 protected:
  NullableParser(const CellRules& rules, int64_t rows) : rules_(rules), rows_(rows) {}

  void set_null(int64_t row, bool null = true) {
    if (bits_ == nullptr) [[unlikely]] {
      validity_ = allocate((rows_ + 7) / 8);
      bits_ = static_cast<uint8_t*>(std::memset(validity_->mutable_data(), 0xFF, validity_->size()));
    }
    bits_[row >> 3] ^= static_cast<uint8_t>(static_cast<unsigned>(null) << (row & 7));
    nulls_ += null ? 1 : 0;
  }

  ColumnData column(arrow::BufferVector buffers) {
    buffers.insert(buffers.begin(), nulls_ > 0 ? std::move(validity_) : nullptr);
    return std::make_shared<arrow::ArrayData>(rules_.type, rows_, std::move(buffers), nulls_);
  }

  const CellRules& rules_;
  int64_t rows_;
  int64_t next_row_ = 0;

 private:
  std::shared_ptr<arrow::Buffer> validity_;
  uint8_t* bits_ = nullptr;
  int64_t nulls_ = 0;
};

// `kRead` is the method of ValueReader that takes whatever `Fast` turns down.
template <class T, class Fast, auto kRead>
class ValueParser : public NullableParser {
 public:
  ValueParser(const CellRules& rules, int64_t rows, Fast fast)
      : NullableParser(rules, rows), fast_(fast), reader_(rules), values_(allocate(rows * sizeof(T))) {}

  void add(std::span<const Cell> cells) override {
    T* out = values_->mutable_data_as<T>() + next_row_;
    const Fast fast = fast_;
    // A NULL word may look like a value: -999, 1900-01-01.
    const bool words_first = rules_.options->null_words.has_value();
    // A date in quotes is still a date.
    const bool quotes_matter = !arrow::is_temporal(rules_.type->id());
    const auto read = [&](size_t i) {
      const Cell& cell = cells[i];
      if (cell.size == 0) {
        out[i] = {};
        set_null(next_row_ + i);
      } else if ((cell.quoting == Quoting::kLiteral && quotes_matter) ||
                 (words_first && is_given_null_word(cell, *rules_.options)) || !fast(cell, out[i])) [[unlikely]] {
        out[i] = read_slowly(cell, next_row_ + i);
      }
    };
    size_t done = 0;
    if constexpr (requires { fast.read_short(cells, out); }) {
      // Vectors take the short numbers, for as long as those are the most.
      for (; mostly_short_ && !words_first && done < cells.size(); done += 64) {
        const auto some = cells.subspan(done, std::min<size_t>(64, cells.size() - done));
        size_t long_ones = 0;
        for (uint64_t left = fast.read_short(some, out + done); left != 0; left &= left - 1) {
          const size_t i = done + std::countr_zero(left);
          long_ones += cells[i].size > 0 ? 1 : 0;
          read(i);
        }
        mostly_short_ = long_ones < 48;
      }
    }
    for (size_t i = done; i < cells.size(); ++i) read(i);
    next_row_ += std::ssize(cells);
  }

  ColumnData finish() override {
    if (rules_.type->id() != arrow::Type::BOOL) return column({std::move(values_)});
    auto bits = allocate((rows_ + 7) / 8);
    const uint8_t* byte = values_->data();
    arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, rows_, [&] { return *byte++ != 0; });
    return column({std::move(bits)});
  }

 private:
  [[gnu::noinline]] T read_slowly(const Cell& cell, int64_t row) {
    const std::string_view text = trimmed(cell.text());
    const bool literal = cell.quoting == Quoting::kLiteral;
    if (!literal && !rules_.options->null_words && is_usual_null_word(text)) {
      rules_.met_null_word.store(true, std::memory_order_relaxed);
    } else if (!text.empty() && !is_given_null_word(cell, *rules_.options)) {
      const bool must_be_text = literal && rules_.choice == Choice::kSource && !arrow::is_temporal(rules_.type->id());
      auto value = must_be_text ? reader_.misfit("its quotes make it text.") : (reader_.*kRead)(text);
      if (value) return static_cast<T>(*value);
      misfits.push_back({row, std::string(cell.text()), std::move(value.error())});
    }
    set_null(row);
    return {};
  }

  Fast fast_;
  bool mostly_short_ = true;
  ValueReader reader_;
  std::shared_ptr<arrow::Buffer> values_;
};

class TextParser : public NullableParser {
 public:
  TextParser(const CellRules& rules, int64_t rows)
      : NullableParser(rules, rows), offsets_(allocate((rows + 1) * sizeof(int32_t))) {
    offsets_->mutable_data_as<int32_t>()[0] = 0;
  }

  void add(std::span<const Cell> cells) override {
    if (cells.empty()) return;
    if (rules_.no_values_yet && !rules_.met_text) watch(cells);
    if (rules_.options->trim || rules_.options->null_words) cells = tidy(cells);
    if (rules_.type->id() == arrow::Type::BINARY) cells = decode_hex(cells);
    size_t size = 0;
    for (const Cell& cell : cells) size += cell.size;
    // The first cells tell how much room all will need.
    char* out = text_.room(next_row_ == 0 ? size + size * (rows_ - cells.size()) / cells.size() * 17 / 16 : size);
    const char* start = text_.data();
    int32_t* offsets = offsets_->mutable_data_as<int32_t>() + next_row_ + 1;
    bool any_empty = false;
    for (const Cell& cell : cells) {
      copy_loosely(out, cell.data, cell.size);
      out += cell.size;
      *offsets++ = static_cast<int32_t>(out - start);
      any_empty |= cell.size == 0;
    }
    text_.end_at(out);
    for (size_t i = 0; any_empty && i < cells.size(); ++i) set_null(next_row_ + i, cells[i].is_null());
    next_row_ += std::ssize(cells);
  }

  ColumnData finish() override {
    if (seen_.values > 0 && !rules_.met_text) {
      throw GuessWrong(fmt::format("column {} has values after all", in_quotes(rules_.column)));
    }
    return column({std::move(offsets_), text_.release()});
  }

 private:
  // Text was the right guess as soon as one value can be nothing else.
  void watch(std::span<const Cell> cells) {
    for (const Cell& cell : cells) seen_.add(cell, 1, {*rules_.options, rules_.reading.date_format});
    const int64_t typed = seen_.booleans + seen_.with_point.count + seen_.with_comma.count + seen_.day_first.count +
                          seen_.month_first.count;
    if (typed < seen_.values) rules_.met_text = true;
  }

  std::span<const Cell> tidy(std::span<const Cell> cells) {
    tidied_.assign(cells.begin(), cells.end());
    for (Cell& cell : tidied_) {
      if (is_given_null_word(cell, *rules_.options)) {
        cell = {.data = cell.data};
      } else if (rules_.options->trim) {
        const std::string_view text = trimmed(cell.text());
        cell.data = text.data();
        cell.size = static_cast<uint32_t>(text.size());
      }
    }
    return tidied_;
  }

  // Bytes are spelled \x00ff. Any other text stands for its own bytes.
  std::span<const Cell> decode_hex(std::span<const Cell> cells) {
    decoded_cells_.assign(cells.begin(), cells.end());
    size_t size = 0;
    for (const Cell& cell : cells) size += cell.size;
    char* out = decoded_.room(size);
    for (Cell& cell : decoded_cells_) {
      if (cell.size % 2 != 0 || !cell.text().starts_with("\\x")) continue;
      const uint32_t count = cell.size / 2 - 1;
      uint32_t done = 0;
      for (const char* pair = cell.data + 2; done < count; ++done, pair += 2) {
        if (std::from_chars(pair, pair + 2, reinterpret_cast<uint8_t&>(out[done]), 16).ptr != pair + 2) break;
      }
      if (done == count) cell = {std::exchange(out, out + count), count, Quoting::kQuoted};
    }
    return decoded_cells_;
  }

  std::shared_ptr<arrow::Buffer> offsets_;
  Bytes text_;
  Bytes decoded_;
  std::vector<Cell> decoded_cells_;
  Evidence seen_;
  std::vector<Cell> tidied_;
};

// For types that text cannot spell.
class OnlyNullParser : public NullableParser {
 public:
  OnlyNullParser(const CellRules& rules, int64_t rows) : NullableParser(rules, rows) {}

  void add(std::span<const Cell> cells) override {
    for (const Cell& cell : cells) {
      if (!cell.is_null()) {
        misfits.push_back({next_row_, std::string(cell.text()),
                           ValueReader(rules_).misfit("nothing else converts to that type.").error()});
      }
      ++next_row_;
    }
  }

  ColumnData finish() override { return null_column(rules_.type, rows_); }
};

template <class T, auto kRead, class Fast = fast::Never>
std::unique_ptr<ColumnParser> values(const CellRules& rules, int64_t rows, Fast fast = {}) {
  return std::make_unique<ValueParser<T, Fast, kRead>>(rules, rows, fast);
}

}  // namespace

std::unique_ptr<ColumnParser> ColumnParser::make(const CellRules& rules, int64_t rows) {
  using Id = arrow::Type;
  constexpr auto kExact = &ValueReader::exact_number;
  constexpr auto kTemporal = &ValueReader::temporal;
  constexpr int kNoMark = 1000;
  const Reading& reading = rules.reading;
  const int mark = reading.mark != 0 ? reading.mark : reading.dots_are_decimal ? '.' : kNoMark;
  // A pattern such as %Y-%d-%m gives ISO-looking text another meaning.
  const bool iso = !reading.date_format.starts_with("%Y-%d");
  const DayOrder order = reading.date_format.empty() ? reading.order : DayOrder::kUnknown;
  const arrow::DataType& type = *rules.type;
  switch (type.id()) {
    case Id::STRING:
    case Id::BINARY: return std::make_unique<TextParser>(rules, rows);
    case Id::BOOL: return values<uint8_t, &ValueReader::boolean>(rules, rows, fast::Boolean{});
    case Id::INT64: return values<int64_t, kExact>(rules, rows, fast::Integer{});
    case Id::UINT64: return values<uint64_t, kExact>(rules, rows, fast::Narrow<uint64_t>{});
    case Id::INT32: return values<int32_t, kExact>(rules, rows, fast::Narrow<int32_t>{});
    case Id::INT16: return values<int16_t, kExact>(rules, rows, fast::Narrow<int16_t>{});
    case Id::INT8: return values<int8_t, kExact>(rules, rows, fast::Narrow<int8_t>{});
    case Id::UINT32: return values<uint32_t, kExact>(rules, rows, fast::Narrow<uint32_t>{});
    case Id::UINT16: return values<uint16_t, kExact>(rules, rows, fast::Narrow<uint16_t>{});
    case Id::UINT8: return values<uint8_t, kExact>(rules, rows, fast::Narrow<uint8_t>{});
    case Id::DOUBLE: return values<double, &ValueReader::floating<double>>(rules, rows, fast::Double{mark});
    case Id::FLOAT: return values<float, &ValueReader::floating<float>>(rules, rows);
    case Id::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
      // A guess without places is wrong as soon as a value has a mark.
      const int decimal_mark = decimal.scale() > 0 ? mark : kNoMark;
      return values<Int128, kExact>(rules, rows, fast::Decimal{decimal_mark, decimal.precision(), decimal.scale()});
    }
    case Id::DATE32:
      return iso ? values<int32_t, kTemporal>(rules, rows, fast::Date{order}) : values<int32_t, kTemporal>(rules, rows);
    case Id::TIME32: return values<int32_t, kTemporal>(rules, rows);
    case Id::TIMESTAMP:
      if (iso && ticks_per_second(type) == 1'000'000) {
        return values<int64_t, kTemporal>(rules, rows, fast::Timestamp{is_zoned(type), order});
      }
      [[fallthrough]];
    case Id::TIME64: return values<int64_t, kTemporal>(rules, rows);
    case Id::LIST:
    case Id::MAP:
    case Id::STRUCT: return make_nested_parser(rules);
    default: return std::make_unique<OnlyNullParser>(rules, rows);
  }
}

bool quoting_matters(const CellRules& rules) {
  return !has_strings(*rules.type) || rules.no_values_yet || rules.options->null_words.has_value();
}

}  // namespace tablepub
