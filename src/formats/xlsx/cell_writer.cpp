#include "formats/xlsx/cell_writer.h"

#include <arrow/type_traits.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"
#include "formats/text/spelling.h"
#include "formats/xlsx/number_format.h"

namespace tablepub::xlsx {
namespace {

using Id = arrow::Type;

// Each kind of time is followed by its twin with milliseconds, and kWhole by a style for each number of decimals.
enum Style : uint8_t {
  kGeneral,
  kHeader,
  kText,
  kDate,
  kStamp,
  kInstant = kStamp + 2,
  kTime = kInstant + 2,
  kWhole = kTime + 2
};
constexpr int kMostDecimals = 30;
constexpr size_t kExcelDigits = 15;

constexpr auto kNeedsCare = [] {
  std::array<bool, 256> care{};
  std::fill_n(care.begin(), ' ', true);
  for (const uint8_t c : std::string_view("&<>_\xEF")) care[c] = true;
  return care;
}();

// Excel writes a character that XML lacks as _xHHHH_, and so must do the same to the start of such text.
void append_escaped(std::string_view text, Bytes& out) {
  while (!text.empty()) {
    const size_t plain = std::ranges::find_if(text, [](uint8_t c) { return kNeedsCare[c]; }) - text.begin();
    out.append(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) return;
    const char c = text[0];
    const bool no_character = text.starts_with("\xEF\xBF\xBE") || text.starts_with("\xEF\xBF\xBF");
    if (c == '&' || c == '<' || c == '>' || c == '\r') {
      out.append(c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&#13;");
    } else if (no_character || (c >= 0 && c < ' ' && c != '\n' && c != '\t') || escaped_unit(text)) {
      out.append(fmt::format("_x{:04X}_", no_character ? 0xFFFE + (text[2] & 1) : c));
    } else {
      out.append(text.substr(0, 1));
    }
    text.remove_prefix(no_character ? 3 : 1);
  }
}

// With the text format, it stays text even when someone edits the cell.
void append_text(std::string_view text, Style style, Bytes& out) {
  const bool spaced =
      !text.empty() && (static_cast<uint8_t>(text.front()) <= ' ' || static_cast<uint8_t>(text.back()) <= ' ');
  out.append(style == kHeader ? R"(<c s="1" t="inlineStr"><is>)" : R"(<c s="2" t="inlineStr"><is>)");
  out.append(spaced ? R"(<t xml:space="preserve">)" : "<t>");
  append_escaped(text, out);
  out.append("</t></is></c>");
}

bool fits_excel(std::string_view number) {
  if (number.size() <= kExcelDigits) return true;
  number.remove_prefix(std::min(number.size(), number.find_first_not_of("-0.")));
  if (number.contains('.')) number = number.substr(0, number.find_last_not_of('0') + 1);
  return std::cmp_less_equal(std::ranges::count_if(number, is_digit), kExcelDigits);
}

}  // namespace

std::string styles_xml() {
  std::vector<std::string> codes = {"General", "@", "@", "yyyy\\-mm\\-dd"};
  for (const char* zone : {"", "&quot; UTC&quot;"}) {
    for (const char* fraction : {"", ".000"})
      codes.push_back(fmt::format("yyyy\\-mm\\-dd\\ hh:mm:ss{}{}", fraction, zone));
  }
  codes.insert(codes.end(), {"hh:mm:ss", "hh:mm:ss.000", "0"});
  for (int decimals = 1; decimals <= kMostDecimals; ++decimals) codes.push_back("0." + std::string(decimals, '0'));
  std::string formats;
  std::string styles;
  for (size_t i = 0; i < codes.size(); ++i) {
    const size_t id = i == kGeneral ? 0 : i <= kText ? 49 : 164 + i;
    if (i > kText) formats += fmt::format(R"(<numFmt numFmtId="{}" formatCode="{}"/>)", id, codes[i]);
    styles += fmt::format(
        R"(<xf numFmtId="{}" fontId="{}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>)", id,
        i == kHeader ? 1 : 0);
  }
  return fmt::format(
      R"(<numFmts count="{0}">{1}</numFmts><fonts count="2"><font>{2}</font><font><b/>{2}</font></fonts>)"
      R"(<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>)"
      R"(<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>)"
      R"(<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>)"
      R"(<cellXfs count="{3}">{4}</cellXfs>)"
      R"(<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>)",
      codes.size() - kDate, formats, R"(<sz val="11"/><name val="Calibri"/>)", codes.size(), styles);
}

void append_header_cell(std::string_view text, Bytes& out) { append_text(text, kHeader, out); }

void CellWriter::take(const arrow::ArrayData& data, int64_t first, int64_t count) {
  cells_ = formatter_.format(data, first, count);
  data_ = &data;
  first_ = first;
  if (std::exchange(id_, data.type->id()) == data.type->id()) return;
  // The general format would show a long integer as 1.23E+11.
  const int scale = arrow::is_decimal(id_) ? static_cast<const arrow::DecimalType&>(*data.type).scale() : 0;
  number_start_ = arrow::is_floating(id_)
                      ? "<c><v>"
                      : fmt::format(R"(<c s="{}"><v>)", kWhole + std::clamp(scale, 0, kMostDecimals));
}

// Excel counts days in a double, to the millisecond, and is a day off before March 1900.
bool CellWriter::append_moment(int64_t row, Bytes& out) const {
  const bool is_narrow = id_ == Id::DATE32 || id_ == Id::TIME32;
  const int64_t ticks =
      is_narrow ? data_->GetValues<int32_t>(1)[first_ + row] : data_->GetValues<int64_t>(1)[first_ + row];
  const auto start = [&](int style) {
    return fmt::format_to(out.room(3 * spelling::kLongest), FMT_COMPILE(R"(<c s="{}"><v>)"), style);
  };
  const auto is_known = [](int64_t days) {
    return days + kSerialOf1970 > kSerialOfLeapDay && days + kSerialOf1970 <= kLastSerial;
  };
  if (id_ == Id::DATE32) {
    if (!is_known(ticks)) return false;
    out.end_at(spelling::integer(start(kDate), ticks + kSerialOf1970));
  } else {
    const int64_t per_second = ticks_per_second(*data_->type);
    const bool is_time = id_ != Id::TIMESTAMP;
    const int64_t days = floor_divide(ticks, per_second * kSecondsPerDay);
    if ((per_second > 1000 && ticks % (per_second / 1000) != 0) || (is_time ? days != 0 : !is_known(days)))
      return false;
    const int64_t millis = per_second == 1 ? ticks * 1000 : ticks / (per_second / 1000);
    const int style = (is_time ? kTime : is_zoned(*data_->type) ? kInstant : kStamp) + (millis % 1000 != 0 ? 1 : 0);
    const double serial = static_cast<double>(millis + (is_time ? 0 : kSerialOf1970 * kMillisPerDay)) / kMillisPerDay;
    out.end_at(fmt::format_to(start(style), FMT_COMPILE("{}"), serial));
  }
  out.append("</v></c>");
  return true;
}

void CellWriter::append(int64_t row, Bytes& out) {
  const Cell& cell = cells_[row];
  if (cell.is_null()) return out.append("<c/>");
  bool is_number = false;
  switch (id_) {
    case Id::BOOL: return out.append(cell.data[0] == 't' ? R"(<c t="b"><v>1</v></c>)" : R"(<c t="b"><v>0</v></c>)");
    case Id::DATE32:
    case Id::TIME32:
    case Id::TIME64:
    case Id::TIMESTAMP:
      if (append_moment(row, out)) return;
      break;
    case Id::FLOAT: is_number = is_digit(cell.text().back()); break;
    case Id::DOUBLE: {
      const double value = data_->GetValues<double>(1)[first_ + row];
      is_number = value == 0 || std::isnormal(value);
      break;
    }
    default:
      if (!arrow::is_integer(id_) && id_ != Id::DECIMAL128) return append_text(cell.text(), kText, out);
      is_number = fits_excel(cell.text());
  }
  fell_back_ |= !is_number;
  if (!is_number) return append_text(cell.text(), kText, out);
  out.append(number_start_);
  out.append(cell.text());
  out.append("</v></c>");
}

}  // namespace tablepub::xlsx
