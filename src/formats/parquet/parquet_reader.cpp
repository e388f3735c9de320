#include "formats/parquet/parquet_reader.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>

#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include "core/bytes.h"
#include "formats/codecs.h"
#include "formats/parquet/flat_decoder.h"
#include "formats/stored.h"

namespace tablepub {
namespace {

class ArrowDecoder : public ColumnDecoder {
 public:
  ArrowDecoder(parquet::arrow::FileReader& file, int field) { PARQUET_THROW_NOT_OK(file.GetColumn(field, &reader_)); }

  ColumnData next(int64_t rows) override {
    std::shared_ptr<arrow::ChunkedArray> chunks;
    PARQUET_THROW_NOT_OK(reader_->NextBatch(rows, &chunks));
    if (!chunks || chunks->num_chunks() == 0) return null_column(arrow::null(), 0);
    return (chunks->num_chunks() == 1 ? chunks->chunk(0) : unwrap(arrow::Concatenate(chunks->chunks())))->data();
  }

 private:
  std::unique_ptr<parquet::arrow::ColumnReader> reader_;
};

std::unique_ptr<ColumnDecoder> make_decoder(parquet::arrow::FileReader& file, int field) {
  const parquet::arrow::SchemaField& described = file.manifest().schema_fields[field];
  auto flat = described.is_leaf() ? make_flat_decoder(*file.parquet_reader(), described.column_index,
                                                      plain_type(described.field->type()))
                                  : nullptr;
  return flat ? std::move(flat) : std::make_unique<ArrowDecoder>(file, field);
}

template <class Action>
std::invoke_result_t<Action> guarded(const std::string& file, const Action& action) {
  try {
    return action();
  } catch (const parquet::ParquetException& error) {
    fail("{} is damaged, cut off or not Parquet: {}", file, error.what());
  }
}

// An open file, read through all its row groups one batch after another.
class Cursor {
 public:
  Cursor(InputFile input, std::unique_ptr<parquet::arrow::FileReader> file, const FileRequest& request)
      : input_(std::move(input)),
        file_(std::move(file)),
        rows_(file_->parquet_reader()->metadata()->num_rows()),
        sizer_(request) {
    for (const auto& item : request.items)
      columns_.push_back(item.field ? make_decoder(*file_, static_cast<int>(*item.field)) : nullptr);
  }

  std::optional<Batch> next() {
    if (next_row_ >= rows_) return std::nullopt;
    Batch batch;
    const int64_t count = batch.rows.count = std::min(sizer_.rows(), rows_ - next_row_);
    for (const auto& column : columns_) {
      const ColumnData& data =
          batch.rows.columns.emplace_back(column ? guarded(input_.name, [&] { return column->next(count); }) : nullptr);
      if (data && data->length != count) fail("{} is damaged: it has fewer rows than its footer says.", input_.name);
    }
    batch.source_bytes = static_cast<int64_t>(static_cast<__int128>(input_.size) * count / rows_);
    next_row_ += count;
    sizer_.learn(batch.rows);
    return batch;
  }

 private:
  InputFile input_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::vector<std::unique_ptr<ColumnDecoder>> columns_;
  int64_t rows_;
  BatchSizer sizer_;
  int64_t next_row_ = 0;
};

class ParquetReader : public FileReader {
 public:
  ParquetReader(InputFile file, Context& context) : file_(std::move(file)), context_(context) {}

  Survey survey(size_t /*sample_bytes*/) override {
    return guarded(file_.name, [&] {
      auto reader = open();
      if (needs_nanos(*reader->parquet_reader())) {
        int96_unit_ = arrow::TimeUnit::NANO;
        reader = open();
      }
      std::shared_ptr<arrow::Schema> schema;
      check(reader->GetSchema(&schema), file_.name);
      Survey survey;
      for (const auto& field : schema->fields()) {
        const std::string comment = field->metadata() ? field->metadata()->Get("comment").ValueOr("") : "";
        survey.fields.push_back({.name = field->name(), .comment = comment, .type = plain_type(field->type())});
      }
      const auto metadata = reader->parquet_reader()->metadata();
      survey.rows = metadata->num_rows();
      if (metadata->num_row_groups() > 0 && metadata->num_columns() > 0)
        survey.style->compression = codec_name(metadata->RowGroup(0)->ColumnChunk(0)->compression());
      return survey;
    });
  }

  std::function<Work()> read(FileRequest request, Consumer consume) override {
    const auto cursor = guarded(file_.name, [&] { return std::make_shared<Cursor>(file_, open(), request); });
    return read_stored(file_, std::move(request), std::move(consume), context_, [cursor] { return cursor->next(); });
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> open() const {
    if (file_.size == 0) fail("{} is empty.", file_.name);
    parquet::ReaderProperties properties;
    properties.enable_buffered_stream();  // Pages, not whole column chunks, are held in memory.
    properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
    arrow_properties.set_pre_buffer(false);
    arrow_properties.set_coerce_int96_timestamp_unit(int96_unit_);
    return unwrap(
        parquet::arrow::FileReader::Make(arrow::default_memory_pool(),
                                         parquet::ParquetFileReader::Open(file_.open(), properties), arrow_properties),
        file_.name);
  }

  // Arrow reads INT96 times in one unit, and silently cuts or wraps those that do not fit it.
  bool needs_nanos(parquet::ParquetFileReader& reader) const {
    constexpr int64_t kJulian1970 = 2'440'588;
    constexpr int64_t kNanoDays = 106'750;
    bool precise = false;
    bool distant = false;
    const auto metadata = reader.metadata();
    for (int column = 0; column < metadata->num_columns(); ++column) {
      if (metadata->schema()->Column(column)->physical_type() != parquet::Type::INT96) continue;
      std::vector<parquet::Int96> values(4096);
      std::vector<int16_t> levels(2 * values.size());
      for (int group = 0; group < metadata->num_row_groups(); ++group) {
        const auto chunk = std::static_pointer_cast<parquet::Int96Reader>(reader.RowGroup(group)->Column(column));
        for (int64_t count = 0; chunk->HasNext();) {
          chunk->ReadBatch(std::ssize(values), levels.data(), &levels[values.size()], values.data(), &count);
          for (const parquet::Int96& value : std::span(values).first(count)) {
            precise |= load<uint64_t>(value.value.data()) % 1000 != 0;
            distant |= std::abs(value.value[2] - kJulian1970) > kNanoDays;
          }
        }
      }
    }
    if (precise && distant) refuse_distant_nanos(file_.name);
    return precise;
  }

  InputFile file_;
  Context& context_;
  arrow::TimeUnit::type int96_unit_ = arrow::TimeUnit::MICRO;
};

}  // namespace

std::unique_ptr<FileReader> open_parquet(InputFile file, const ReadOptions& /*options*/, Context& context,
                                         const FormatChoice& /*choice*/) {
  return std::make_unique<ParquetReader>(std::move(file), context);
}

}  // namespace tablepub
