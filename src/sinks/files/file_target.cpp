#include "sinks/files/file_target.h"

#include <algorithm>
#include <ranges>

#include "core/names.h"
#include "formats/hive_layout.h"
#include "sinks/files/existing_file.h"
#include "sinks/files/file_stager.h"

namespace tablepub {
namespace {

using Presence = TargetState::Presence;

class FileTarget : public Target {
 public:
  explicit FileTarget(Context& context)
      : context_(context), destination_(locate(context.job().output.to, context), context) {}

  std::string name() const override { return destination_.path.root == "-" ? "standard output" : destination_.name; }

  Capabilities capabilities() const override {
    return {.fixed_partitions = destination_.path.is_folder, .own_partitions = destination_.path.has_tokens};
  }

  bool start_scouting() override {
    if (!destination_.spans_containers()) return false;
    destination_.is_scouting = true;
    workspace_ = make_rehearsal(destination_.drive, [this](const std::string& path) {
      destination_.containers.insert(path.substr(0, path.find('/', destination_.path.root.size()) + 1));
    });
    return true;
  }

  void open() override {
    destination_.is_scouting = false;
    // On a server, the lock lies in the folder.
    const PathTemplate& path = destination_.path;
    had_folder_ = path.is_folder && !path.has_tokens && destination_.drive.stat(path.root);
    if (context_.job().dry_run) {
      workspace_ = make_rehearsal(destination_.drive);
    } else if (destination_.is_stream) {
      workspace_ =
          make_stream_workspace(destination_.path.root == "/dev/stdout" ? "-" : destination_.path.root, context_);
    } else {
      workspace_ = destination_.drive.claim(destination_.claim(), context_);
    }
    if (!destination_.is_stream)
      destination_.memory = TargetMemory::load(destination_.drive, destination_.memory_paths());
  }

  std::optional<std::string> landed() override {
    const TargetMemory& memory = destination_.memory;
    if (std::ranges::contains(memory.recovered_jobs, context_.run().id)) return context_.run().id;
    const auto found = memory.keys.find(destination_.remembered_key());
    return found == memory.keys.end() ? std::nullopt : std::optional(found->second);
  }

  TargetState describe() override {
    TargetState state;
    if (destination_.is_stream) return {.presence = Presence::kDependsOnRows};
    const std::vector<Entry> files = find_files(state);
    const Mode mode = destination_.output.mode;
    if (files.empty() || files.back().size == 0) return state;
    if (mode == Mode::kAppend || (mode == Mode::kOverwritePartitions && destination_.path.is_folder)) {
      take_schema(files, state);
    } else if (destination_.path.has_tokens) {
      state.text_in_paths = destination_.memory.written.at(destination_.path.pattern).text_columns;
    }
    return state;
  }

  std::unique_ptr<Stager> stage(const Plan& plan) override {
    destination_.settle_format();
    workspace_->discard_files();
    return make_file_stager(destination_, plan, *workspace_);
  }

  void commit() override { workspace_->commit(); }
  void forget_commit() override { workspace_->forget_commit(); }

 private:
  // Sets the state's presence, and returns the table's files. The last shows its schema best.
  std::vector<Entry> find_files(TargetState& state) const {
    const PathTemplate& path = destination_.path;
    const Drive& drive = destination_.drive;
    std::vector<Entry> files;
    if (path.has_tokens) {
      state.presence = Presence::kDependsOnRows;
      const auto written = destination_.memory.written.find(path.pattern);
      if (written == destination_.memory.written.end()) return {};
      std::vector<std::string> paths;
      for (const auto& [relative, known] : written->second.files) paths.push_back(path.root + relative);
      for (const auto& entry : drive.stat_files(paths)) {
        if (entry) files.push_back(*entry);
      }
      std::ranges::stable_sort(files, {}, &Entry::modified);
      return files;
    }
    const auto entry = path.is_folder ? std::nullopt : drive.stat(path.root);
    files = path.is_folder ? destination_.data_files(path.root) : entry ? std::vector{*entry} : files;
    // An empty folder can be added to, and can be created as well.
    if (!files.empty() || (had_folder_ && destination_.output.mode != Mode::kCreate))
      state.presence = Presence::kExists;
    if (!path.is_folder) return files;
    std::erase_if(files, [&](const Entry& file) { return !Destination::is_in_table(file.path, path.root); });
    std::ranges::stable_sort(files, {}, [](const Entry& file) {
      const bool own = Destination::is_own_part(file.path);
      return std::tuple(file.size > 0, own, !hive::could_be_metadata(file.path),
                        own ? file.path.substr(file.path.rfind('/') + 1) : "", file.modified);
    });
    return files;
  }

  // New files are written as the old ones are.
  void take_schema(std::span<const Entry> files, TargetState& state) {
    const Entry& model = files.back();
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

    // The partitions' values tell their types. A template's own folders may look like Hive's, and do not count.
    const auto partitions_of = [&](const Entry& entry) {
      std::string_view inner = std::string_view(entry.path).substr(path.root.size());
      for (auto depth = std::ranges::count(path.pattern, '/'); depth > 0; --depth)
        inner.remove_prefix(inner.find('/') + 1);
      return hive::partitions_of(inner);
    };
    for (const hive::Partition& partition : partitions_of(model)) state.partitions.push_back(partition.name);
    const ReadOptions plain{.decimal = '.'};
    std::vector<ColumnEvidence> evidence(state.partitions.size());
    for (const Entry& entry : files) {
      for (auto&& [partition, column] : std::views::zip(partitions_of(entry), evidence)) {
        if (partition.value) column.evidence.add(as_spelled(*partition.value), 1, {plain});
      }
    }
    const NameIndex in_file(names_of(state.columns));
    for (auto&& [name, inferred] : std::views::zip(state.partitions, infer_types(evidence, plain))) {
      if (!in_file.find(name))
        state.columns.push_back(
            {.name = name, .type = inferred.has_values ? inferred.type : nullptr, .type_is_loose = true});
    }
  }

  Context& context_;
  Destination destination_;
  std::unique_ptr<Workspace> workspace_;
  bool had_folder_ = false;
};

}  // namespace

std::unique_ptr<Target> make_file_target(Context& context) { return std::make_unique<FileTarget>(context); }

}  // namespace tablepub
