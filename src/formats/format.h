#pragma once

#include <any>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/input_file.h"
#include "core/source.h"
#include "formats/text/evidence.h"
#include "formats/text/value_reader.h"

namespace tablepub {

// What a look at one file found.
struct Survey {
  struct Field {
    std::string name;
    std::string comment;
    Type type;  // Null if the values are text, and `evidence` must decide.
    Evidence evidence;
  };

  std::vector<Field> fields;
  bool complete = true;  // It holds for the whole file.
  Region region = Region::kPoint;
  std::optional<int64_t> rows;  // If the file tells.
  std::vector<std::string> notes;
  std::vector<Assignment> dialect;
  std::optional<WriteOptions> style = WriteOptions();  // How to write more rows of the same kind, if we can.
};

// The columns of the batches to make from one file.
struct FileRequest {
  struct Item {
    std::optional<size_t> field;  // A column that the file lacks is left null for the caller to fill.
    const CellRules* rules = nullptr;
  };

  std::vector<Item> items;
  int64_t batch_bytes = 0;
  bool settled = true;
};

// Reads one file. Between calls it holds little memory and no open file.
class FileReader {
 public:
  virtual ~FileReader() = default;

  // Looks at about `sample_bytes` of the file, on the calling thread.
  virtual Survey survey(size_t sample_bytes) = 0;
  // Looks at all of it, on the workers, if the survey was not complete.
  virtual Survey scan() { return survey(0); }
  // A function for run_in_order. `consume` outlives its work.
  virtual std::function<Work()> read(FileRequest request, Consumer consume) = 0;
};

// Some rows, encoded. A file is a head, any number of pieces, and a tail.
struct Piece {
  std::shared_ptr<arrow::Buffer> bytes;
  int64_t rows = 0;
  std::any index;  // What the tail says about it.
};

// Encodes one table. Any thread may call it.
class Encoder {
 public:
  virtual ~Encoder() = default;

  // How many bytes of rows in memory make a good piece; 0 if any number does.
  virtual int64_t piece_bytes() const = 0;
  // How many rows a file can hold.
  virtual int64_t max_rows() const { return INT64_MAX; }
  // What to tell the user, once all is encoded.
  virtual std::vector<std::string> notes() const { return {}; }
  // Rejects rows with values that the format cannot hold. `columns` are the batch's that this table has.
  virtual void check_values(Batch& /*batch*/, std::span<const size_t> /*columns*/) const {}
  virtual std::string head() const = 0;
  virtual Piece encode(std::span<const Rows> runs) const = 0;
  // Takes the index of each piece in the file.
  virtual std::string tail(std::span<const std::any> /*indexes*/) const { return {}; }
  // What comes between two pieces.
  virtual std::string between() const { return {}; }

  struct Joint {
    int64_t kept = 0;  // Of the existing file's bytes.
    std::string text;
    bool has_rows = false;
    int64_t rows = 0;  // If the format limits them.
    std::any index;    // What the tail says about those bytes.
  };
  // How pieces can follow an existing file's bytes, if they can.
  virtual std::optional<Joint> joint(const InputFile& /*existing*/) const { return std::nullopt; }
};

// A format with, for text, the compression that its name ends in.
struct FormatChoice;

struct Format {
  enum class Kind : uint8_t {
    kText,   // It can be compressed whole.
    kTyped,  // Each file declares its columns' types.
    kSheet
  };

  bool is_text() const { return kind == Kind::kText; }
  const std::string& codec(const WriteOptions& options) const {
    return options.compression.empty() ? codecs[0] : options.compression;
  }

  std::string name;
  std::vector<std::string> extensions;
  std::string magic;  // What its files start with, if they can be told that way.
  Kind kind = Kind::kText;
  std::vector<std::string> codecs;  // For --compression, the default first.
  std::unique_ptr<FileReader> (*open)(InputFile, const ReadOptions&, Context&, const FormatChoice&);
  std::unique_ptr<Encoder> (*make_encoder)(const Columns&, const WriteOptions&, const FormatChoice&);
};

struct FormatChoice {
  const Format* format = nullptr;
  std::string compression;  // Empty, gzip, zstd or bzip2.

  std::string extension() const;
};

const std::vector<Format>& formats();
// By the extensions of a path; `format` is null if they are not known.
FormatChoice format_of_path(std::string_view path);
// By a name such as "csv.gz". An unknown one is wrong usage of `option`.
FormatChoice format_named(const std::string& name, std::string_view option);
// For a file to read: by --input-format, its first bytes or its extension. Anything else is taken for CSV.
FormatChoice format_of_input(const InputFile& file, const std::string& given);

}  // namespace tablepub
