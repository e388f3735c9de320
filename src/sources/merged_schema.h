#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "formats/format.h"
#include "formats/hive_layout.h"
#include "formats/text/inference.h"

namespace tablepub {

// The one table that several files form. Columns are matched by name, in order of appearance.
class MergedSchema {
 public:
  explicit MergedSchema(const ReadOptions& options) : options_(&options) {}

  // Returns the table's column for each of the file's fields.
  std::vector<uint32_t> add_file(const std::string& file, const Survey& survey);
  // A column that a `key=value` folder supplies.
  uint32_t add_partition(const hive::Partition& partition);
  // Decides the types, once all files are added.
  void finish();

  const Columns& columns() const { return columns_; }
  const Inference& inference(size_t column) const { return inferences_[column]; }
  const std::vector<std::string>& notes() const { return notes_; }
  // Why a column that looks like something else is text, or what was assumed to make it something else.
  std::optional<std::string> doubt_note(size_t column) const;

 private:
  uint32_t column_named(const std::string& name, const std::string& comment);

  void add_file_note(const std::string& file, const std::string& note);
  std::vector<std::string> names_for(std::span<const std::string> originals);

  const ReadOptions* options_;
  std::vector<std::string> files_;
  Columns columns_;
  std::vector<ColumnEvidence> evidence_;
  std::vector<Inference> inferences_;
  std::vector<size_t> files_with_;
  std::unordered_map<std::string, uint32_t> by_name_;
  std::unordered_map<std::string, std::string> exact_names_;
  std::vector<std::string> notes_;
  std::unordered_map<std::string, std::pair<int, size_t>> note_kinds_;  // How many there are, and where the last is.
};

}  // namespace tablepub
