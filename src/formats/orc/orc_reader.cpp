#include "formats/orc/orc_reader.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <map>

#include "formats/limits.h"
#include "formats/orc/orc_columns.h"
#include "formats/orc/orc_footer.h"
#include "formats/orc/orc_stream.h"
#include "formats/stored.h"

namespace tablepub {
namespace {

// The library takes any length in a file at its word.
class LimitedPool : public orc::MemoryPool {
 public:
  char* malloc(uint64_t size) override {
    void* memory = size > 10 * kMaxRowBytes ? nullptr : std::malloc(size);
    if (memory == nullptr && size > 0) throw orc::ParseError("a part of it is larger than the limit of 1 GB");
    return static_cast<char*>(memory);
  }
  void free(char* memory) override { std::free(memory); }
};

template <class Action>
std::invoke_result_t<Action> guarded(const std::string& file, const Action& action) {
  try {
    return action();
  } catch (const Error&) {
    throw;
  } catch (const GuessWrong&) {
    throw;
  } catch (const std::exception& error) {
    fail("{} is damaged, cut off or not ORC: {}", file, error.what());
  }
}

std::unique_ptr<orc::Reader> open_reader(const InputFile& file) {
  static LimitedPool pool;
  if (file.size == 0) fail("{} is empty.", file.name);
  auto reader = orc::createReader(std::make_unique<OrcInput>(file.open(), file.size, file.name),
                                  orc::ReaderOptions().setMemoryPool(pool));
  if (reader->getType().getKind() != orc::STRUCT) fail("{} holds no table: its rows have no named columns.", file.name);
  return reader;
}

bool has_timestamps(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP ||
         std::ranges::any_of(type.fields(), [](const auto& field) { return has_timestamps(*field->type()); });
}

// An open file, read through all its stripes one batch after another.
class Cursor {
 public:
  Cursor(const InputFile& file, const FileRequest& request, const OrcColumns& known)
      : columns(known), file_(file), reader_(open_reader(file)), sizer_(request) {
    std::list<uint64_t> included;
    for (const FileRequest::Item& item : request.items) {
      if (item.field) included.push_back(*item.field);
    }
    included.sort();
    included.unique();
    const std::vector<uint64_t> order(included.begin(), included.end());
    for (const FileRequest::Item& item : request.items)
      fields_.push_back(item.field.transform(
          [&](size_t field) -> size_t { return std::ranges::lower_bound(order, field) - order.begin(); }));
    rows_ = reader_->createRowReader(orc::RowReaderOptions().include(included).setTimezoneName("GMT"));
  }

  std::optional<Batch> next() {
    // It reads as many rows as a batch has room for.
    if (!vectors_ || std::cmp_greater(vectors_->capacity, 2 * sizer_.rows()) ||
        std::cmp_less(2 * vectors_->capacity, sizer_.rows()))
      vectors_ = rows_->createRowBatch(sizer_.rows());
    if (!rows_->next(*vectors_)) return std::nullopt;
    const ColumnData record = columns.convert(rows_->getSelectedType(), *vectors_);
    Batch batch;
    batch.rows.count = record->length;
    for (const auto& field : fields_) batch.rows.columns.push_back(field ? record->child_data[*field] : nullptr);
    batch.source_bytes = static_cast<int64_t>(static_cast<__int128>(file_.size) * record->length /
                                              std::max<uint64_t>(1, reader_->getNumberOfRows()));
    sizer_.learn(batch.rows);
    return batch;
  }

  OrcColumns columns;

 private:
  InputFile file_;
  std::unique_ptr<orc::Reader> reader_;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> vectors_;
  std::vector<std::optional<size_t>> fields_;  // Among those that are read.
  BatchSizer sizer_;
};

// ORC's timestamps have nanoseconds in any year. Which of our types holds them shows only in the values.
class OrcReader : public FileReader {
 public:
  OrcReader(InputFile file, Context& context) : file_(std::move(file)), context_(context) {}

  Survey survey(size_t /*sample_bytes*/) override { return look(4096); }
  Survey scan() override { return look(INT64_MAX); }

  std::function<Work()> read(FileRequest request, Consumer consume) override {
    const auto cursor = guarded(file_.name, [&] { return std::make_shared<Cursor>(file_, request, columns_); });
    const auto decode = [cursor, name = file_.name, settled = request.settled] {
      auto batch = guarded(name, [&] { return cursor->next(); });
      check_times(cursor->columns, name);
      if (!settled && cursor->columns.met_nanos && !cursor->columns.nanos)
        throw GuessWrong(fmt::format("only later rows of {} have nanoseconds", name));
      return batch;
    };
    return read_stored(file_, std::move(request), std::move(consume), context_, decode);
  }

 private:
  static void check_times(const OrcColumns& columns, const std::string& file) {
    if (columns.met_nanos && columns.met_distant) refuse_distant_nanos(file);
  }

  Survey look(int64_t most_rows) {
    return guarded(file_.name, [&] {
      const auto reader = open_reader(file_);
      const orc::Type& table = reader->getType();
      columns_ = {.julian = has_julian_dates(*reader)};
      FileRequest times{.batch_bytes = 64 << 10};
      for (size_t i = 0; i < table.getSubtypeCount(); ++i) {
        if (has_timestamps(*columns_.type_of(*table.getSubtype(i)))) times.items.push_back({.field = i});
      }
      static const std::map<orc::CompressionKind, std::string> kCodecs = {{orc::CompressionKind_NONE, "none"},
                                                                          {orc::CompressionKind_ZLIB, "gzip"},
                                                                          {orc::CompressionKind_ZSTD, "zstd"},
                                                                          {orc::CompressionKind_LZ4, "lz4"}};
      const auto codec = kCodecs.find(reader->getCompression());
      Survey survey{.rows = reader->getNumberOfRows(),
                    .style = {{.compression = codec == kCodecs.end() ? "" : codec->second}}};
      if (!times.items.empty()) {
        Cursor cursor(file_, times, columns_);
        int64_t rows = 0;
        for (auto batch = cursor.next(); batch && rows < most_rows; batch = cursor.next()) {
          context_.check_stop();
          rows += batch->rows.count;
        }
        check_times(cursor.columns, file_.name);
        columns_.nanos = cursor.columns.met_nanos;
        survey.complete = rows < most_rows;
      }
      for (size_t i = 0; i < table.getSubtypeCount(); ++i) {
        const orc::Type& type = *table.getSubtype(i);
        survey.fields.push_back({.name = table.getFieldName(i),
                                 .comment = type.hasAttributeKey("comment") ? type.getAttributeValue("comment") : "",
                                 .type = columns_.type_of(type)});
      }
      if (survey.fields.size() == 6 && survey.fields[1].name == "originalTransaction")
        fail(
            "{} belongs to a transactional Hive table, and its rows may be deleted in other files. Export the table "
            "with a query.",
            file_.name);
      return survey;
    });
  }

  InputFile file_;
  Context& context_;
  OrcColumns columns_;
};

}  // namespace

std::unique_ptr<FileReader> open_orc(InputFile file, const ReadOptions& /*options*/, Context& context,
                                     const FormatChoice& /*choice*/) {
  return std::make_unique<OrcReader>(std::move(file), context);
}

}  // namespace tablepub
