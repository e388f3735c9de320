#pragma once

#include "drives/drive.h"
#include "formats/format.h"
#include "sinks/files/file_writer.h"

namespace tablepub {

// A data file that is at the destination already.
class ExistingFile {
 public:
  // `assumed` is the format to use if its name does not tell. `written_as` may give its encoding and delimiter.
  ExistingFile(const Drive& drive, const Entry& entry, const FormatChoice& assumed, const WriteOptions& written_as,
               Context& context);
  ExistingFile(const ExistingFile&) = delete;
  ExistingFile& operator=(const ExistingFile&) = delete;

  const FormatChoice& format() const { return format_; }
  // Those of a text file have loose types, or none if they are empty.
  Columns columns() const;
  // How to write rows that go with this file's. Fails if tablepub cannot.
  WriteOptions style() const;
  int64_t count_rows();
  // Fails unless files with `columns` can stand beside this one.
  void check_matches(const Columns& columns) const;
  // Puts its rows at the start of `into`, which has these columns.
  void carry_over(const Columns& columns, const Encoder& encoder, OpenFile& into);

 private:
  Context& context_;
  InputFile file_;
  FormatChoice format_;
  ReadOptions options_;
  std::unique_ptr<FileReader> reader_;
  Survey survey_;
};

}  // namespace tablepub
