#include "sinks/files/file_writer.h"

#include <algorithm>

#include "core/text.h"

namespace tablepub {

OpenFile::OpenFile(Workspace& workspace, const Encoder& encoder, StagedFile file)
    : workspace_(workspace), encoder_(encoder), file_(std::move(file)), unwritten_(encoder.head()) {
  file_.staged = workspace.new_file(file_.path);
  file_.bytes = std::ssize(unwritten_);
}

void OpenFile::write(std::string_view bytes, bool flush) {
  constexpr size_t kSmall = 32 << 10;
  file_.bytes += std::ssize(bytes);
  if (unwritten_.size() + bytes.size() <= kSmall) unwritten_ += std::exchange(bytes, {});
  if (!flush && bytes.empty()) return;
  if (!unwritten_.empty() || bytes.empty()) workspace_.append(file_.staged, std::exchange(unwritten_, {}));
  if (!bytes.empty()) workspace_.append(file_.staged, bytes);
}

void OpenFile::start_with(const InputFile& existing, const Encoder::Joint& joint) {
  constexpr int64_t kBlock = 4 << 20;
  unwritten_.clear();
  file_.bytes = 0;
  const auto stream = existing.open();
  for (int64_t at = 0; at < joint.kept; at += kBlock) {
    const auto block = unwrap(stream->Read(std::min(kBlock, joint.kept - at)), existing.name);
    write(std::string_view(*block), false);
  }
  write(joint.text, false);
  has_rows_ = joint.has_rows;
  all_rows_ = joint.rows;
  if (joint.index.has_value()) indexes_.push_back(joint.index);
}

void OpenFile::add(Piece piece, bool carried_over) {
  all_rows_ += piece.rows;
  if (all_rows_ > encoder_.max_rows()) {
    fail("{} can hold {} at most. For several files, end --to in a slash and pass --format; or use another format.",
         file_.path == "-" ? "the output" : file_.path, counted(encoder_.max_rows(), "row"));
  }
  if (piece.rows > 0 && std::exchange(has_rows_, true)) write(encoder_.between(), false);
  write(std::string_view(*piece.bytes), false);
  if (!carried_over) file_.rows += piece.rows;
  if (piece.index.has_value()) indexes_.push_back(std::move(piece.index));
}

int64_t OpenFile::size_with(const Piece& piece) {
  indexes_.push_back(piece.index);
  const auto tail = std::ssize(encoder_.tail(indexes_));
  indexes_.pop_back();
  return file_.bytes + std::ssize(encoder_.between()) + piece.bytes->size() + tail;
}

StagedFile OpenFile::close() {
  write(encoder_.tail(indexes_), true);
  workspace_.close(file_.staged);
  return std::move(file_);
}

FileWriter::FileWriter(const Encoder& encoder, const Output& output, bool in_folder, Opener open)
    : encoder_(encoder),
      output_(output),
      max_rows_(std::min(output.max_rows_per_file > 0 ? output.max_rows_per_file : INT64_MAX,
                         in_folder ? encoder.max_rows() : INT64_MAX)),
      open_(std::move(open)) {}

std::vector<Piece> FileWriter::encode(std::span<const Rows> runs, int64_t rows_before) const {
  std::vector<Piece> pieces;
  const int64_t total = count_rows(runs);
  const int64_t group = output_.row_group_rows > 0 ? output_.row_group_rows : total;
  for (int64_t first = 0; first < total;) {
    const int64_t count = std::min({total - first, group, max_rows_ - (rows_before + first) % max_rows_});
    if (count == total) {
      encode_within_size(runs, pieces);
    } else {
      encode_within_size(slice_rows(runs, first, count), pieces);
    }
    first += count;
  }
  return pieces;
}

// Only encoding tells a piece's size. One row is never split, whatever its size.
void FileWriter::encode_within_size(std::span<const Rows> runs, std::vector<Piece>& pieces) const {
  Piece piece = encoder_.encode(runs);
  const int64_t limit = output_.max_file_size;
  const int64_t size =
      limit == 0 ? 0 : std::ssize(encoder_.head()) + piece.bytes->size() + std::ssize(encoder_.tail({&piece.index, 1}));
  if (size <= limit || piece.rows == 1) {
    pieces.push_back(std::move(piece));
    return;
  }
  const int64_t step = std::max<int64_t>(1, piece.rows / (size * 9 / 8 / limit + 1));
  for (int64_t first = 0; first < piece.rows; first += step) encode_within_size(slice_rows(runs, first, step), pieces);
}

void FileWriter::touch(uint32_t route) {
  if (!open_files_.contains(route)) open_files_.emplace(route, Current{open_(route, 0), 0});
}

void FileWriter::write(uint32_t route, std::vector<Piece> pieces) {
  touch(route);
  for (Piece& piece : pieces) {
    auto& [file, number] = open_files_.at(route);
    const bool full = file.rows() > 0 && (file.rows() + piece.rows > max_rows_ ||
                                          (output_.max_file_size > 0 && file.size_with(piece) > output_.max_file_size));
    if (full) {
      const int next = number + 1;
      close(route);
      open_files_.emplace(route, Current{open_(route, next), next});
    }
    open_files_.at(route).file.add(std::move(piece));
  }
}

void FileWriter::close(uint32_t route) {
  if (auto node = open_files_.extract(route)) closed_.push_back(node.mapped().file.close());
}

std::vector<StagedFile> FileWriter::finish() {
  while (!open_files_.empty()) close(open_files_.begin()->first);
  std::ranges::sort(closed_, {}, &StagedFile::path);
  return std::move(closed_);
}

}  // namespace tablepub
