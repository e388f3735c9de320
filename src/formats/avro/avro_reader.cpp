#include "formats/avro/avro_reader.h"

#include "formats/avro/avro_decoder.h"
#include "formats/limits.h"
#include "formats/stored.h"

namespace tablepub {
namespace {

// An open file, read one batch after another.
class Cursor {
 public:
  Cursor(const InputFile& file, const FileRequest& request)
      : file_(file),
        container_(file),
        schema_(avro::parse_schema(container_.schema(), file.name)),
        decoder_(schema_, row_bytes_),
        batch_bytes_(BatchSizer(request).bytes()) {
    for (const FileRequest::Item& item : request.items) fields_.push_back(item.field);
  }

  std::optional<Batch> next() {
    Batch batch;
    const int64_t made_before = made_;
    try {
      for (; made_ - made_before < batch_bytes_ && has_row(); ++batch.rows.count) {
        decoder_.read_row(container_);
        made_ += static_cast<int64_t>(row_bytes_);
        --left_in_block_;
      }
    } catch (const avro::Damage& damage) {
      throw Error({.file = file_.name, .row = rows_ + batch.rows.count + 1},
                  fmt::format("the file is damaged or cut off here: {}.", damage.why));
    }
    if (batch.rows.count == 0) return std::nullopt;
    check_expansion(file_.name, container_.file_position(), made_);
    rows_ += batch.rows.count;
    const ColumnData record = decoder_.finish();
    for (const auto& field : fields_) batch.rows.columns.push_back(field ? record->child_data.at(*field) : nullptr);
    batch.source_bytes = container_.file_position() - std::exchange(position_, container_.file_position());
    return batch;
  }

 private:
  bool has_row() {
    while (left_in_block_ == 0) {
      const auto rows = container_.next_block();
      if (!rows) return false;
      left_in_block_ = *rows;
    }
    return true;
  }

  InputFile file_;
  avro::Container container_;
  avro::Node schema_;
  size_t row_bytes_ = 0;
  avro::Decoder decoder_;
  std::vector<std::optional<size_t>> fields_;
  int64_t batch_bytes_;
  int64_t left_in_block_ = 0;
  int64_t rows_ = 0;
  int64_t made_ = 0;
  int64_t position_ = 0;
};

class AvroReader : public FileReader {
 public:
  AvroReader(InputFile file, Context& context) : file_(std::move(file)), context_(context) {}

  Survey survey(size_t /*sample_bytes*/) override {
    if (file_.size == 0) fail("{} is empty.", file_.name);
    return guarded([&] {
      const avro::Container container(file_);
      Survey survey{.dialect = {{"compression", container.codec()}}, .style = {{.compression = container.codec()}}};
      for (const avro::Node& field : avro::parse_schema(container.schema(), file_.name).children)
        survey.fields.push_back({.name = field.name, .comment = field.doc, .type = field.type});
      return survey;
    });
  }

  std::function<Work()> read(FileRequest request, Consumer consume) override {
    const auto cursor = guarded([&] { return std::make_shared<Cursor>(file_, request); });
    return read_stored(file_, std::move(request), std::move(consume), context_, [cursor] { return cursor->next(); });
  }

 private:
  template <class Action>
  std::invoke_result_t<Action> guarded(const Action& action) const {
    try {
      return action();
    } catch (const avro::Damage& damage) {
      fail("{} is damaged, cut off or not Avro: {}.", file_.name, damage.why);
    }
  }

  InputFile file_;
  Context& context_;
};

}  // namespace

std::unique_ptr<FileReader> open_avro(InputFile file, const ReadOptions& /*options*/, Context& context,
                                      const FormatChoice& /*choice*/) {
  return std::make_unique<AvroReader>(std::move(file), context);
}

}  // namespace tablepub
