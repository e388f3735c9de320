#include "sinks/files/file_target.h"

#include <algorithm>

#include "core/names.h"
#include "formats/hive_layout.h"
#include "sinks/files/existing_file.h"
#include "sinks/files/file_stager.h"

namespace tablepub {
namespace {

using Presence = TargetState::Presence;

class FileTarget : public Target {
 public:
  explicit FileTarget(Context& context) : context_(context), destination_(locate(context.job().output.to), context) {}

  std::string name() const override {
    return destination_.path.root == "-" ? "standard output" : destination_.output.to;
  }

  Capabilities capabilities() const override {
    return {.fixed_partitions = destination_.path.is_folder, .own_partitions = destination_.path.has_tokens};
  }

  void open() override {
    if (context_.job().dry_run) {
      workspace_ = make_rehearsal();
    } else if (destination_.is_stream) {
      workspace_ =
          make_stream_workspace(destination_.path.root == "/dev/stdout" ? "-" : destination_.path.root, context_);
    } else {
      workspace_ = destination_.drive.claim(destination_.claim(), context_);
    }
    if (!destination_.is_stream)
      destination_.memory = TargetMemory::load(destination_.drive, destination_.memory_path());
  }

  std::optional<std::string> landed() override {
    const TargetMemory& memory = destination_.memory;
    if (std::ranges::contains(memory.recovered_jobs, context_.run().id)) return context_.run().id;
    const auto found = memory.keys.find(context_.job().idempotency_key);
    return found == memory.keys.end() ? std::nullopt : std::optional(found->second);
  }

  TargetState describe() override {
    TargetState state;
    if (destination_.is_stream) return {.presence = Presence::kDependsOnRows};
    const auto model = find_model(state);
    const Mode mode = destination_.output.mode;
    const bool keeps_schema =
        mode == Mode::kAppend || (mode == Mode::kOverwritePartitions && destination_.path.is_folder);
    if (model && model->size > 0 && keeps_schema) take_schema(*model, state);
    return state;
  }

  std::unique_ptr<Stager> stage(const Plan& plan) override {
    workspace_->discard_files();
    return make_file_stager(destination_, plan, *workspace_);
  }

  void commit() override { workspace_->commit(); }
  void forget_commit() override { workspace_->forget_commit(); }

 private:
  // Sets the state's presence, and returns the file that best shows what is there.
  std::optional<Entry> find_model(TargetState& state) const {
    const PathTemplate& path = destination_.path;
    std::optional<Entry> model;
    if (path.has_tokens) {
      state.presence = Presence::kDependsOnRows;
      const auto written = destination_.memory.written.find(path.pattern);
      if (written == destination_.memory.written.end()) return std::nullopt;
      for (auto file = written->second.rbegin(); !model && file != written->second.rend(); ++file) {
        model = destination_.drive.stat(path.root + file->first);
      }
      return model;
    }
    if (!path.is_folder) model = destination_.drive.stat(path.root);
    for (const Entry& file : path.is_folder ? destination_.data_files(path.root) : std::vector<Entry>()) {
      if (!model || (file.size > 0 && file.modified >= model->modified)) model = file;
    }
    state.presence = model ? Presence::kExists : Presence::kMissing;
    return model;
  }

  // New files are written as the old ones are.
  void take_schema(const Entry& model, TargetState& state) {
    const PathTemplate& path = destination_.path;
    const WriteOptions& asked = destination_.output.write;
    const ExistingFile file(destination_.drive, model, path.is_folder ? FormatChoice() : destination_.format, asked,
                            context_);
    if (path.is_folder && !asked.format.empty() && file.format().format != destination_.format.format) {
      fail("{} holds {} files, not {}. Use --mode replace to change that.", name(), file.format().format->name,
           asked.format);
    }
    if (path.is_folder && asked.format.empty()) destination_.format = file.format();
    destination_.write = file.style();
    if (asked.decimal != 0) destination_.write.decimal = asked.decimal;
    state.columns = file.columns();
    if (!path.is_folder) return;

    // A template's own folders may look like Hive's.
    std::string_view inner = std::string_view(model.path).substr(path.root.size());
    for (auto depth = std::ranges::count(path.pattern, '/'); depth > 0; --depth)
      inner.remove_prefix(inner.find('/') + 1);
    const NameIndex in_file(names_of(state.columns));
    for (const hive::Partition& partition : hive::partitions_of(inner)) {
      state.partitions.push_back(partition.name);
      if (!in_file.find(partition.name)) state.columns.push_back({.name = partition.name});
    }
  }

  Context& context_;
  Destination destination_;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace

std::unique_ptr<Target> make_file_target(Context& context) { return std::make_unique<FileTarget>(context); }

}  // namespace tablepub
