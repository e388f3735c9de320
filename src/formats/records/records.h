#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/batch.h"
#include "core/bytes.h"
#include "formats/limits.h"
#include "formats/text/cell.h"

namespace tablepub {

// Some records of a format in which each names its own values, as JSON and XML do.
class Records {
 public:
  struct Field {
    std::string name;
    std::vector<Cell> cells;
    std::vector<uint32_t> rows;    // Of each cell.
    std::vector<uint32_t> nested;  // The cells that hold a list or an object, as JSON.
    size_t next = 0;               // The field that came after it last time.
  };

  // Returns false if the record under way has a value of that name already.
  bool add(std::string_view name, Cell cell, bool is_nested = false) {
    size_t position = fields.empty() ? 0 : fields[last_].next;
    if (position >= fields.size() || fields[position].name != name) [[unlikely]]
      position = find(name);
    last_ = position;
    Field& field = fields[position];
    if (!field.rows.empty() && field.rows.back() == count) return false;
    if (is_nested) field.nested.push_back(field.cells.size());
    field.cells.push_back(cell);
    field.rows.push_back(count);
    return true;
  }
  size_t last_field() const { return last_; }
  // For fields that are known beforehand.
  void start_with(std::span<const std::string> names, size_t records);
  void add_at(size_t position, Cell cell) {
    fields[position].cells.push_back(cell);
    fields[position].rows.push_back(count);
  }
  void end_record(int64_t position, std::string_view original);
  // Takes back what the record under way has added.
  void set_aside(Place place, std::string why, std::string_view original);
  // As it stands in the file or, if that is not kept, as a JSON object.
  std::string original_at(int64_t position) const;
  // A copy with slack, which lasts as long as the records.
  std::string_view keep(std::string_view text);

  std::vector<Field> fields;  // In order of appearance.
  int64_t count = 0;
  size_t first_width = 0;  // The number of fields of the first record.
  std::vector<std::pair<int64_t, std::string_view>> originals;
  Bytes text;   // What cells may point into.
  Batch batch;  // Its origins, bad rows and counts.
  std::vector<std::string> notes;

 private:
  size_t find(std::string_view name);

  std::unordered_map<std::string, size_t> positions_;
  size_t last_ = 0;
  size_t known_ = 0;  // The fields before the record under way.
  std::deque<Bytes> kept_;
  size_t room_ = 0;
};

// A file's records, from the first on.
class RecordStream {
 public:
  using Cut = std::move_only_function<std::shared_ptr<Records>()>;

  virtual ~RecordStream() = default;

  // The result may run on any thread, and is null at the end.
  virtual Cut next(size_t bytes, size_t most_records) = 0;
  virtual bool ended() = 0;
};

}  // namespace tablepub
