#include "formats/parquet/parquet_encoder.h"

#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>

#include "formats/codecs.h"
#include "formats/parquet/chunk_encoder.h"

namespace tablepub {
namespace {

constexpr std::string_view kMagic = "PAR1";

// Whether Parquet's own schema says all there is to say about the column.
bool needs_no_arrow_schema(const Column& column) {
  const arrow::DataType& type = *column.type;
  if (is_zoned(type) && static_cast<const arrow::TimestampType&>(type).timezone() != "UTC") return false;
  return column.comment.empty() && (has_own_encoder(type) || type.id() == arrow::Type::DECIMAL128);
}

class ParquetEncoder : public Encoder {
 public:
  ParquetEncoder(const Columns& columns, std::string codec)
      : properties_(parquet::WriterProperties::Builder()
                        .compression(arrow_codec(codec))
                        ->disable_write_page_index()
                        ->max_row_group_length(INT64_MAX)
                        ->build()),
        codec_(std::move(codec)),
        histories_(columns.size()) {
    for (const Column& column : columns) {
      const auto comment = column.comment.empty() ? nullptr : arrow::key_value_metadata({"comment"}, {column.comment});
      fields_.push_back(arrow::field(column.name, column.type, /*nullable=*/true, comment));
    }
    const arrow::Schema schema(fields_);
    check(parquet::arrow::ToParquetSchema(&schema, *properties_, &descriptor_), "Parquet cannot hold the table");
    if (!std::ranges::all_of(columns, needs_no_arrow_schema)) {
      const auto stored = unwrap(arrow::ipc::SerializeSchema(schema));
      metadata_ = arrow::key_value_metadata({"ARROW:schema"}, {arrow::util::base64_encode(stored->ToString())});
    }
  }

  // Readers like column chunks of some size, so wide tables get larger row groups.
  int64_t piece_bytes() const override { return std::clamp<int64_t>(std::ssize(fields_) << 17, 16 << 20, 64 << 20); }

  std::string head() const override { return std::string(kMagic); }

  Piece encode(std::span<const Rows> runs) const override {
    int64_t bytes = 1024;
    for (const Rows& run : runs) bytes += run.bytes();
    const auto sink = unwrap(arrow::io::BufferOutputStream::Create(bytes + bytes / 16));
    RowGroupIndex index{.rows = count_rows(runs)};
    std::vector<const arrow::ArrayData*> column(runs.size());
    for (size_t i = 0; i < fields_.size(); ++i) {
      for (size_t run = 0; run < runs.size(); ++run) column[run] = runs[run].columns[i].get();
      if (has_own_encoder(*fields_[i]->type())) {
        index.chunks.push_back(encode_chunk(column, codec_, histories_[i], sink));
      } else {
        encode_with_arrow(fields_[i], column, *sink, index);
      }
    }
    index.size = unwrap(sink->Tell());
    return {.bytes = unwrap(sink->Finish()), .rows = index.rows, .index = std::move(index)};
  }

  std::string tail(std::span<const std::any> indexes) const override {
    const auto builder = parquet::FileMetaDataBuilder::Make(descriptor_.get(), properties_);
    auto start = std::ssize(kMagic);
    for (const std::any& any : indexes) {
      const auto& index = std::any_cast<const RowGroupIndex&>(any);
      parquet::RowGroupMetaDataBuilder* group = builder->AppendRowGroup();
      int64_t uncompressed = 0;
      for (const ChunkIndex& chunk : index.chunks) {
        describe_chunk(chunk, start, *group->NextColumnChunk());
        uncompressed += chunk.uncompressed_size;
      }
      group->set_num_rows(index.rows);
      group->Finish(uncompressed);
      start += index.size;
    }
    const auto sink = unwrap(arrow::io::BufferOutputStream::Create());
    parquet::WriteFileMetaData(*builder->Finish(metadata_), sink.get());
    return unwrap(sink->Finish())->ToString();
  }

 private:
  static void describe_chunk(const ChunkIndex& chunk, int64_t start, parquet::ColumnChunkMetaDataBuilder& builder) {
    const bool coded = chunk.data_offset > chunk.offset;
    std::map<parquet::Encoding::type, int32_t> dictionary_pages;
    if (coded) dictionary_pages[parquet::Encoding::PLAIN] = 1;
    if (chunk.statistics.is_set()) builder.SetStatistics(chunk.statistics);
    builder.Finish(chunk.values, coded ? start + chunk.offset : 0, /*index_page_offset=*/-1, start + chunk.data_offset,
                   chunk.size, chunk.uncompressed_size, coded, coded && chunk.data_pages.size() > 1, dictionary_pages,
                   chunk.data_pages);
  }

  // Has Arrow write the column as a file of its own, and takes the pages out of that.
  void encode_with_arrow(const std::shared_ptr<arrow::Field>& field, std::span<const arrow::ArrayData* const> runs,
                         arrow::io::OutputStream& sink, RowGroupIndex& index) const {
    arrow::ArrayVector arrays;
    for (const arrow::ArrayData* run : runs) arrays.push_back(arrow::MakeArray(run->Copy()));
    const auto table = arrow::Table::Make(arrow::schema({field}), {std::make_shared<arrow::ChunkedArray>(arrays)});
    const auto memory = unwrap(arrow::io::BufferOutputStream::Create());
    const auto writer =
        unwrap(parquet::arrow::FileWriter::Open(*table->schema(), arrow::default_memory_pool(), memory, properties_),
               field->name());
    check(writer->WriteTable(*table, index.rows), field->name());
    check(writer->Close(), field->name());
    const auto file = unwrap(memory->Finish());
    const auto group = writer->metadata()->RowGroup(0);
    for (int leaf = 0; leaf < group->num_columns(); ++leaf) {
      const auto written = group->ColumnChunk(leaf);
      const int64_t from =
          written->has_dictionary_page() ? written->dictionary_page_offset() : written->data_page_offset();
      ChunkIndex chunk{.values = written->num_values(),
                       .offset = unwrap(sink.Tell()),
                       .size = written->total_compressed_size(),
                       .uncompressed_size = written->total_uncompressed_size()};
      chunk.data_offset = chunk.offset + written->data_page_offset() - from;
      for (const auto& pages : written->encoding_stats()) {
        if (pages.page_type != parquet::PageType::DICTIONARY_PAGE) chunk.data_pages[pages.encoding] += pages.count;
      }
      if (const auto statistics = written->statistics()) chunk.statistics = statistics->Encode();
      check(sink.Write(file->data() + from, chunk.size));
      index.chunks.push_back(std::move(chunk));
    }
  }

  std::shared_ptr<parquet::WriterProperties> properties_;
  std::string codec_;
  mutable std::vector<ColumnHistory> histories_;
  arrow::FieldVector fields_;
  std::shared_ptr<parquet::SchemaDescriptor> descriptor_;
  std::shared_ptr<arrow::KeyValueMetadata> metadata_;
};

}  // namespace

std::unique_ptr<Encoder> make_parquet_encoder(const Columns& columns, const WriteOptions& options,
                                              const FormatChoice& choice) {
  return std::make_unique<ParquetEncoder>(columns, choice.format->codec(options));
}

}  // namespace tablepub
