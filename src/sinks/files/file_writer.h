#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "drives/drive.h"
#include "formats/format.h"

namespace tablepub {

struct StagedFile {
  uint32_t route = 0;
  std::string staged;
  std::string path;
  int64_t rows = 0;  // From the input: rows carried over from an old file do not count.
  int64_t bytes = 0;
};

// One staged file, from its head to its tail.
class OpenFile {
 public:
  OpenFile(Workspace& workspace, const Encoder& encoder, StagedFile file);

  // Starts the file with another's bytes instead of a head.
  void start_with(const InputFile& existing, const Encoder::Joint& joint);
  void add(Piece piece, bool carried_over = false);
  // Its size if it ended with this piece.
  int64_t size_with(const Piece& piece);
  int64_t rows() const { return file_.rows; }
  StagedFile close();

 private:
  void write(std::string_view bytes, bool flush);

  Workspace& workspace_;
  const Encoder& encoder_;
  StagedFile file_;
  std::string unwritten_;  // Small parts wait here, so that a small file takes one write.
  std::vector<std::any> indexes_;
  bool has_rows_ = false;
  int64_t all_rows_ = 0;
};

// Turns each route's rows into one file or, where there are limits, several.
class FileWriter {
 public:
  // Makes a route's nth file.
  using Opener = std::function<OpenFile(uint32_t route, int number)>;

  FileWriter(const Encoder& encoder, const Output& output, bool in_folder, Opener open);

  // Any thread may call this. `rows_before` of the route have been encoded already.
  std::vector<Piece> encode(std::span<const Rows> runs, int64_t rows_before) const;
  // These two are for the job's own thread, in each route's order.
  void write(uint32_t route, std::vector<Piece> pieces);
  void close(uint32_t route);
  // Gives a route a file even if it has no rows.
  void touch(uint32_t route);
  std::vector<StagedFile> finish();

 private:
  struct Current {
    OpenFile file;
    int number;
  };

  void encode_within_size(std::span<const Rows> runs, std::vector<Piece>& pieces) const;

  const Encoder& encoder_;
  const Output& output_;
  int64_t max_rows_;  // Of one file.
  Opener open_;
  std::map<uint32_t, Current> open_files_;
  std::vector<StagedFile> closed_;
};

}  // namespace tablepub
