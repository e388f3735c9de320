#include "sinks/files/file_stager.h"

#include <set>

#include "core/text.h"
#include "formats/text/encoding.h"
#include "sinks/files/changes.h"
#include "sinks/files/existing_file.h"
#include "sinks/files/fan_out.h"

namespace tablepub {
namespace {

template <class T>
std::vector<T> pick(const std::vector<T>& all, std::span<const size_t> positions) {
  std::vector<T> picked;
  picked.reserve(positions.size() + 1);
  for (const size_t position : positions) picked.push_back(all[position]);
  return picked;
}

class FileStager : public Stager {
 public:
  FileStager(const Destination& destination, const Plan& plan, Workspace& workspace)
      : destination_(destination),
        context_(destination.context),
        plan_(plan),
        workspace_(workspace),
        router_(destination.path, plan, context_, destination.drive.traits().reserved),
        columns_(pick(plan.columns, router_.file_columns())),
        encoder_(destination.format.format->make_encoder(columns_, destination.write, destination.format)),
        writer_(*encoder_, destination.output, destination.path.is_folder,
                [this](uint32_t route, int number) { return open(route, number); }),
        tasks_(context_.workers(), context_.workers().size() + 1),
        fan_out_({context_, writer_, tasks_, piece_bytes(), waiting_bytes(), destination.output.row_group_rows},
                 columns_.size()) {}

  int64_t batch_bytes() const override {
    return !router_.is_constant() ? 2 << 20 : encoder_->piece_bytes() > 0 ? 512 << 10 : 1 << 20;
  }

  Finish prepare(Batch& batch) override {
    encoder_->check_values(batch, router_.file_columns());
    batch.drop_rejected();
    const std::vector<uint32_t> routes = router_.is_constant() ? std::vector<uint32_t>() : router_.route(batch);
    std::vector<Rows> runs = {{pick(batch.rows.columns, router_.file_columns()), batch.rows.count}};
    if (router_.is_constant() && encoder_->piece_bytes() == 0 && destination_.output.max_rows_per_file == 0) {
      // Rows that need not wait for others are encoded while they are in the cache.
      return [this, pieces = writer_.encode(runs, 0)]() mutable { writer_.write(0, std::move(pieces)); };
    }
    return fan_out_.deal(std::move(runs), routes);
  }

  Receipt finish() override {
    fan_out_.finish();
    std::vector<StagedFile> files = writer_.finish();
    // A file without rows still tells the columns.
    if (const auto route = files.empty() ? router_.fixed_route() : std::nullopt;
        route && (plan_.action != Mode::kAppend || destination_.is_stream)) {
      writer_.touch(*route);
      files = writer_.finish();
    }
    if (destination_.path.is_folder && !(plan_.added.empty() && plan_.widened.empty())) rewrite_old_parts(files);
    for (const std::string& note : encoder_->notes()) context_.note(note);
    Receipt receipt;
    for (const StagedFile& file : files) receipt.rows += file.rows;
    receipt.guarantee = workspace_.prepare(plan_changes(destination_, plan_, router_, files, receipt));
    return receipt;
  }

 private:
  // Pieces are in memory while they fill and while each worker encodes one, with its result.
  int64_t piece_bytes() const {
    int64_t bytes = encoder_->piece_bytes() > 0 ? encoder_->piece_bytes() : 2 << 20;
    bytes =
        std::min(bytes, context_.row_budget() / (context_.workers().size() + 2) * 2 / (router_.is_constant() ? 3 : 6));
    const int64_t limit = destination_.output.max_file_size;
    return limit > 0 ? std::min(bytes, std::max<int64_t>(limit / 4, 1 << 20)) : bytes;
  }

  // A row group of a given length may take all of this, and as much again while it is encoded.
  int64_t waiting_bytes() const { return context_.row_budget() * (destination_.output.row_group_rows > 0 ? 4 : 5) / 8; }

  OpenFile open(uint32_t route, int number) {
    const bool in_folder = destination_.path.is_folder;
    const std::string path =
        destination_.path.root + router_.at(route).path + (in_folder ? destination_.part_name(number) : "");
    OpenFile file(workspace_, *encoder_, {.route = route, .path = path});
    if (plan_.action != Mode::kAppend || in_folder || destination_.is_stream || destination_.is_scouting) return file;
    if (const auto entry = destination_.drive.stat(path); entry && entry->size > 0) {
      ExistingFile old(destination_.drive, *entry, destination_.format, destination_.output.write, context_);
      // The same header, written the same way, shows that the rows will be too.
      WriteOptions style = old.style();
      style.crlf = destination_.write.crlf;
      if (style.encoding == "UTF-8" && encoding_name(destination_.write.encoding) == "UTF-8-SIG")
        style.encoding = "UTF-8-SIG";
      if (destination_.format.format->is_text() &&
          destination_.format.format->make_encoder(columns_, style, destination_.format)->head() != encoder_->head()) {
        fail("cannot add to {}: its layout, quoting or encoding is not that of the other files.", path);
      }
      old.carry_over(columns_, *encoder_, file);
    }
    return file;
  }

  // Many readers take a folder's columns from one of its files, so all files must agree.
  void rewrite_old_parts(std::vector<StagedFile>& files) {
    if (destination_.format.format->kind != Format::Kind::kTyped) return;
    std::set<std::string> folders;
    for (const StagedFile& file : files) {
      const Route route = router_.at(file.route);
      folders.insert(destination_.path.root + route.path.substr(0, route.folder_size));
    }
    for (const std::string& folder : folders) {
      for (const Entry& entry : destination_.data_files(folder)) {
        if (!Destination::is_in_table(entry.path, folder)) continue;
        if (Destination::is_own_part(entry.path)) {
          OpenFile file(workspace_, *encoder_, {.route = kNoRoute, .path = entry.path});
          ExistingFile(destination_.drive, entry, destination_.format, {}, context_)
              .carry_over(columns_, *encoder_, file);
          files.push_back(file.close());
        } else if (!plan_.widened.empty()) {
          fail(
              "widening a column means rewriting the folder's files, but tablepub did not write {}. Use --mode "
              "replace.",
              entry.path);
        }
      }
    }
  }

  const Destination& destination_;
  Context& context_;
  const Plan& plan_;
  Workspace& workspace_;
  Router router_;
  Columns columns_;
  std::unique_ptr<Encoder> encoder_;
  FileWriter writer_;
  OrderedTasks tasks_;
  FanOut fan_out_;
};

}  // namespace

std::unique_ptr<Stager> make_file_stager(const Destination& destination, const Plan& plan, Workspace& workspace) {
  return std::make_unique<FileStager>(destination, plan, workspace);
}

}  // namespace tablepub
