#include "formats/csv/csv_encoder.h"

#include <algorithm>

#include "core/text.h"
#include "formats/csv/column_quoter.h"
#include "formats/text/encoding.h"
#include "formats/text/text_packer.h"

namespace tablepub {
namespace {

class CsvEncoder : public Encoder {
 public:
  CsvEncoder(const Columns& columns, WriteOptions options, const FormatChoice& choice)
      : names_(names_of(columns)), options_(std::move(options)), compression_(choice.compression) {
    if (options_.decimal == 0) options_.decimal = '.';
    if (options_.delimiter == 0)
      options_.delimiter = choice.format->name == "tsv" ? '\t' : options_.decimal == ',' ? ';' : ',';
    if (is_digit(options_.delimiter) || is_letter(options_.delimiter) || options_.delimiter == '"') {
      wrong_usage("--out-delimiter cannot be a letter, a digit or a quote.");
    }
    std::string& encoding = options_.encoding = encoding_name(options_.encoding);
    byte_order_mark_ = encoding == "UTF-8-SIG" || encoding.starts_with("UTF-16") || encoding.starts_with("UTF-32");
    if (encoding == "UTF-8-SIG") encoding = "UTF-8";
    if (encoding == "UTF-16" || encoding == "UTF-32") encoding += "LE";
    for (const std::string& name : names_) {
      if (!encodable(name))
        fail("the column name {} cannot be written in {}. Change it with --rename.", in_quotes(name), encoding);
    }
  }

  int64_t piece_bytes() const override { return 0; }

  void check_values(Batch& batch, std::span<const size_t> columns) const override {
    if (options_.encoding.starts_with("UTF-")) return;
    ColumnFormatter formatter;
    for (size_t i = 0; i < names_.size(); ++i) {
      const auto cells = formatter.format(*batch.rows.columns[columns[i]], 0, batch.rows.count);
      if (encodable(formatter.all_text())) continue;
      for (int64_t row = 0; row < batch.rows.count; ++row) {
        if (encodable(cells[row].text())) continue;
        batch.reject(row, names_[i], std::string(cells[row].text()),
                     fmt::format("it cannot be written in {}. Choose another --out-encoding.", options_.encoding));
      }
    }
  }

  std::string head() const override {
    Rows header{.count = 1};
    for (const std::string& name : names_) header.columns.push_back(single_text(name));
    Bytes text;
    if (byte_order_mark_) text.append("\xEF\xBB\xBF");
    append_rows({&header, 1}, /*guard_dialect=*/true, text);
    return pack(std::move(text))->ToString();
  }

  Piece encode(std::span<const Rows> runs) const override {
    Bytes text;
    append_rows(runs, /*guard_dialect=*/names_.size() == 1, text);
    return {.bytes = pack(std::move(text)), .rows = count_rows(runs)};
  }

  std::optional<Joint> joint(const InputFile& existing) const override {
    if (ends_its_line(existing, options_.encoding)) return Joint{existing.size};
    Bytes line_end;
    line_end.append(options_.crlf ? "\r\n" : "\n");
    return Joint{existing.size, pack(std::move(line_end))->ToString()};
  }

 private:
  bool encodable(std::string_view text) const {
    Bytes ignored;
    return options_.encoding == "UTF-8" ||
           Transcoder("UTF-8", options_.encoding, "--out-encoding").convert(text, ignored) == Transcoder::Stop::kDone;
  }

  // Columns are spelled a tile at a time, each in a tight loop of its own, and then interleaved.
  void append_rows(std::span<const Rows> runs, bool guard_dialect, Bytes& text) const {
    const size_t width = names_.size();
    const int64_t tile = std::clamp<int64_t>(4096 / std::ssize(names_), 32, 256);
    std::vector<ColumnQuoter> quoters(width, ColumnQuoter(options_, guard_dialect));
    std::vector<const Cell*> cells(width);
    const int64_t total = count_rows(runs);
    const char delimiter = options_.delimiter;
    const bool crlf = options_.crlf;
    bool first_tile = true;
    for (const Rows& run : runs) {
      for (int64_t first = 0; first < run.count; first += tile) {
        const int64_t count = std::min(tile, run.count - first);
        size_t bound = count * (width + 1);
        for (size_t i = 0; i < width; ++i) {
          cells[i] = quoters[i].spell(*run.columns[i], first, count).data();
          bound += quoters[i].size_bound();
        }
        // The first tile tells how much room all will need.
        char* out =
            text.room(std::exchange(first_tile, false) ? std::min(bound * total / count, bound + (8 << 20)) : bound);
        for (int64_t row = 0; row < count; ++row) {
          for (const Cell* column : cells) {
            const Cell cell = column[row];
            copy_loosely(out, cell.data, cell.size);
            out += cell.size;
            *out++ = delimiter;
          }
          if (crlf) out++ [-1] = '\r';
          out[-1] = '\n';
        }
        text.end_at(out);
      }
    }
  }

  std::shared_ptr<arrow::Buffer> pack(Bytes text) const {
    if (options_.encoding != "UTF-8") {
      Bytes encoded;
      std::string_view rest = text.view();
      if (Transcoder("UTF-8", options_.encoding, "--out-encoding").convert(rest, encoded) != Transcoder::Stop::kDone) {
        fail("some text cannot be written in {}. Choose another --out-encoding.", options_.encoding);
      }
      text = std::move(encoded);
    }
    return pack_text(std::move(text), compression_);
  }

  std::vector<std::string> names_;
  WriteOptions options_;
  std::string compression_;
  bool byte_order_mark_ = false;
};

}  // namespace

std::unique_ptr<Encoder> make_csv_encoder(const Columns& columns, const WriteOptions& options,
                                          const FormatChoice& choice) {
  return std::make_unique<CsvEncoder>(columns, options, choice);
}

}  // namespace tablepub
