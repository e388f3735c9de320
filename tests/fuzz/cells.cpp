// Each line is a cell. Whatever a type takes must be spelled so that it reads back as the same value.
#include <arrow/type_traits.h>

#include "core/text.h"
#include "formats/text/convert.h"
#include "formats/text/encoding.h"
#include "harness.h"

void tablepub::fuzz(std::string_view input) {
  static const ReadOptions kPlain;
  static const std::vector<Type> kTypes = [] {
    std::vector<Type> types = {arrow::list(arrow::int32()), arrow::map(arrow::utf8(), arrow::date32()),
                               arrow::struct_({arrow::field("a", arrow::list(arrow::utf8()))})};
    for (const char* name :
         {"boolean", "int8", "int64", "uint64", "float32", "double", "decimal(9,2)", "decimal(38,20)", "date", "time",
          "time(ns)", "timestamp", "timestamp(ns)", "timestamptz", "binary"})
      types.push_back(parse_type(name));
    return types;
  }();
  if (input.size() > 400 || valid_utf8_prefix(input) < input.size()) return;
  const std::vector<std::string> lines = split(input, '\n');
  for (const std::string& line : std::span(lines).first(std::min<size_t>(lines.size(), 3))) {
    for (const Type& type : kTypes) {
      const auto read = [&](const std::string& text, const Reading& reading) {
        const CellRules rules{.type = type, .choice = Choice::kUser, .reading = reading, .options = &kPlain};
        Batch batch;
        batch.rows.count = 1;
        return value_text(*convert_column(single_text(text), rules, batch), 0);
      };
      const std::string format = lines.back().starts_with('%') || lines.back().starts_with("epoch") ? lines.back() : "";
      check_date_format(format);
      const auto spelled = read(line, {.mark = input.size() % 2 == 0 ? '.' : ',', .date_format = format});
      // Years beyond 9999 are written, but not read.
      const bool distant =
          spelled && arrow::is_temporal(type->id()) && (!is_digit(spelled->at(0)) || spelled->starts_with("0000"));
      require(!spelled || distant || read(*spelled, {.mark = '.'}) == spelled);
    }
  }
}
