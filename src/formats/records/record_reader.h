#pragma once

#include "formats/format.h"
#include "formats/records/records.h"

namespace tablepub {

struct RecordFormat {
  std::function<std::unique_ptr<RecordStream>()> start;
  std::vector<Assignment> dialect;
  std::optional<WriteOptions> style;
  bool has_numbers = false;        // Its bare cells are numbers, booleans or NULL by its own syntax.
  std::vector<std::string> names;  // Of the first fields, where their keys had to be made distinct.
  std::vector<std::string> notes;
};

// The columns are the union of the records' keys. `look` is called when the file is first surveyed.
std::unique_ptr<FileReader> make_record_reader(std::string file, std::function<RecordFormat()> look,
                                               const ReadOptions& options, Context& context);

}  // namespace tablepub
