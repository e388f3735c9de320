#include "sinks/files/changes.h"

#include <algorithm>
#include <set>

#include "core/names.h"
#include "core/text.h"
#include "formats/hive_layout.h"
#include "formats/text/column_formatter.h"
#include "formats/text/convert.h"
#include "sinks/files/existing_file.h"

namespace tablepub {
namespace {

class ChangePlanner {
 public:
  ChangePlanner(const Destination& destination, const Plan& plan, const Router& router,
                std::span<const StagedFile> files)
      : destination_(destination),
        output_(destination.output),
        root_(destination.path.root),
        plan_(plan),
        router_(router),
        files_(files) {}

  Changes plan(Receipt& receipt) && {
    for (const StagedFile& file : files_) {
      changes_.puts.push_back({file.staged, file.path});
      if (file.route != kNoRoute) receipt.files.push_back({file.path, file.rows, file.bytes});
    }
    if (destination_.is_stream || destination_.is_scouting) return std::move(changes_);
    if (destination_.path.is_folder) {
      look_at_folders();
    } else {
      look_at_files();
    }
    check_mode();
    TargetMemory memory = destination_.memory;
    if (destination_.path.has_tokens) look_at_earlier_runs(memory.written[destination_.path.pattern]);
    remember(std::move(memory));

    changes_.must_be_new = plan_.action == Mode::kCreate;
    changes_.replaces_none =
        destination_.path.is_folder ? !std::ranges::contains(files_, kNoRoute, &StagedFile::route) : existing_.empty();
    receipt.removed_files = changes_.removals;
    receipt.replaces_data = !replaced_.empty();
    if (destination_.context.job().dry_run || output_.max_shrink_percent) receipt.rows_replaced = count_replaced_rows();
    return std::move(changes_);
  }

 private:
  // The values of a file's Hive folders, as tablepub would spell them.
  std::vector<std::optional<std::string>> partition_values(std::string_view relative_path) const {
    std::vector<std::optional<std::string>> values;
    for (const auto& [name, value] : hive::partitions_of(relative_path)) {
      const Type type =
          values.size() < plan_.partitions.size() ? plan_.columns[plan_.partitions[values.size()]].type : arrow::utf8();
      values.push_back(value ? respelled(*value, type) : value);
    }
    return values;
  }

  bool replacing() const { return plan_.action != Mode::kCreate && plan_.action != Mode::kAppend; }

  void remove(const Entry& file) {
    changes_.removals.push_back(file.path);
    replaced_.push_back(file);
  }

  void look_at_files() {
    std::vector<std::string> paths;
    for (const StagedFile& file : files_) paths.push_back(file.path);
    for (const auto& entry : destination_.drive.stat_files(paths)) {
      if (entry) existing_.push_back(entry->path);
      if (entry && replacing()) replaced_.push_back(*entry);
    }
  }

  void look_at_folders() {
    std::map<std::string, std::set<std::vector<std::optional<std::string>>>> partitions_by_folder;
    if (!destination_.path.has_tokens) partitions_by_folder[root_];
    for (const StagedFile& file : files_) {
      if (file.route == kNoRoute) continue;
      const Route route = router_.at(file.route);
      partitions_by_folder[root_ + route.path.substr(0, route.folder_size)].insert(
          partition_values(route.path.substr(route.folder_size)));
    }
    std::vector<std::string> foreign;
    std::vector<std::string> overwritten;
    for (const auto& [folder, partitions] : partitions_by_folder) changes_.folders.push_back(folder);
    std::vector<std::vector<Entry>> listings(changes_.folders.size());
    destination_.drive.for_each(listings.size(),
                                [&](size_t i) { listings[i] = destination_.data_files(changes_.folders[i]); });
    for (size_t i = 0; const auto& [folder, partitions] : partitions_by_folder) {
      const std::vector<Entry> old_files = std::move(listings[i++]);
      if (old_files.empty()) continue;
      existing_.push_back(folder);
      const bool whole = plan_.action != Mode::kOverwritePartitions || plan_.partitions.empty();
      if (destination_.path.has_tokens && (plan_.action == Mode::kAppend || !whole))
        check_same_table(folder, old_files.back());
      if (!replacing()) continue;
      for (const Entry& file : old_files) {
        const bool in_table = Destination::is_in_table(file.path, folder);
        if (!whole) {
          const auto values = partition_values(std::string_view(file.path).substr(folder.size()));
          if (!in_table || (!partitions.contains(values) && !is_named_for_clearing(values))) continue;
        }
        if (!output_.prune && !(in_table && Destination::is_own_part(file.path)))
          (whole ? foreign : overwritten).push_back(file.path);
        remove(file);
      }
    }
    if (!foreign.empty()) {
      fail(
          "the folder holds data files that tablepub did not write for it: {}. Move them away, or pass --prune to "
          "delete "
          "them.",
          list_some(foreign));
    }
    if (!overwritten.empty())
      destination_.context.note(
          fmt::format("the overwritten partitions held files from another tool: {}.", list_some(overwritten)));
    // An old part that is rewritten and also overwritten just goes.
    const std::set<std::string> gone(changes_.removals.begin(), changes_.removals.end());
    std::erase_if(changes_.puts, [&](const Changes::Put& put) { return gone.contains(put.path); });
  }

  // The planner saw only one of a template's folders.
  void check_same_table(const std::string& folder, const Entry& file) const {
    if (!plan_.added.empty() || !plan_.widened.empty()) return;
    Columns columns;
    for (const size_t column : router_.file_columns()) columns.push_back(plan_.columns[column]);
    ExistingFile(destination_.drive, file, {}, destination_.write, destination_.context).check_matches(columns);
    if (hive::partitions_of(std::string_view(file.path).substr(folder.size())).size() != plan_.partitions.size()) {
      fail("{} is partitioned in another way than this job asks for.", folder);
    }
  }

  // With no rows to go by, --partition says what to clear.
  bool is_named_for_clearing(std::span<const std::optional<std::string>> values) const {
    const bool any_rows = std::ranges::any_of(files_, [](const StagedFile& file) { return file.rows > 0; });
    if (output_.partition.empty() || any_rows || values.size() != plan_.partitions.size()) return false;
    for (size_t i = 0; i < values.size(); ++i) {
      if (plan_.partition_values[i] && value_text(*plan_.partition_values[i], 0) != values[i]) return false;
    }
    return true;
  }

  // Of a plain file or folder the planner has checked this already.
  void check_mode() const {
    if (plan_.action == Mode::kCreate && !existing_.empty()) {
      fail("{} already {}. Choose --mode replace, append or overwrite-partitions.", list_some(existing_),
           existing_.size() == 1 ? "exists" : "exist");
    }
    const bool needs_target = plan_.action == Mode::kAppend || plan_.action == Mode::kTruncate;
    if (needs_target && existing_.empty() && !files_.empty() && !output_.create_missing) {
      fail("none of this run's paths exists yet, such as {}. Pass --create-missing to create them.", files_[0].path);
    }
  }

  // What is remembered becomes the files of this and earlier runs that will still be there.
  void look_at_earlier_runs(TargetMemory::Written& remembered) {
    remembered.text_columns.clear();
    for (const size_t column : router_.path_columns()) {
      if (is_text(plan_.columns[column].type)) remembered.text_columns.push_back(plan_.columns[column].name);
    }
    auto& written = remembered.files;
    for (const std::string& path : changes_.removals) written.erase(path.substr(root_.size()));
    for (const auto& put : changes_.puts) written.erase(put.path.substr(root_.size()));
    std::erase_if(written, [](const auto& earlier) { return ("/" + earlier.first).contains("/../"); });
    std::vector<std::string> paths;
    for (const auto& [relative, facts] : written) paths.push_back(root_ + relative);
    const auto entries = destination_.drive.stat_files(paths);
    auto next = entries.begin();
    std::vector<std::string> left;
    std::erase_if(written, [&](const auto& earlier) {
      // A file that someone has changed since is no longer ours to delete.
      const std::optional<Entry>& entry = *next++;
      const auto [size, complete] = earlier.second;
      if (!entry || entry->size != size || entry->modified.time_since_epoch().count() > complete) return true;
      if (plan_.action != Mode::kReplace && plan_.action != Mode::kTruncate) return false;
      if (output_.prune) remove(*entry);
      if (!output_.prune) left.push_back(entry->path);
      return output_.prune;
    });
    if (!left.empty()) {
      destination_.context.note(fmt::format("{} from earlier runs stayed: {}. --prune removes such files.",
                                            counted(std::ssize(left), "file"), list_some(left)));
    }
    for (const StagedFile& file : files_) written[file.path.substr(root_.size())] = {file.bytes, 0};
  }

  void remember(TargetMemory memory) {
    constexpr size_t kRememberedJobs = 1000;
    const std::string& job = destination_.context.run().id;
    if (const std::string key = destination_.remembered_key(); !key.empty()) memory.keys[key] = job;
    std::erase_if(memory.written, [](const auto& pattern) { return pattern.second.files.empty(); });
    changes_.state_paths = destination_.memory_paths();
    if (memory != destination_.memory) changes_.state = memory.to_text();
    if (memory.recovered_jobs.size() >= kRememberedJobs) memory.recovered_jobs.erase(memory.recovered_jobs.begin());
    memory.recovered_jobs.push_back(job);
    changes_.state_if_recovered = memory.to_text();
  }

  int64_t count_replaced_rows() const {
    int64_t rows = 0;
    for (const Entry& file : replaced_) {
      if (file.size > 0)
        rows += ExistingFile(destination_.drive, file, destination_.format, destination_.write, destination_.context)
                    .count_rows();
    }
    return rows;
  }

  const Destination& destination_;
  const Output& output_;
  const std::string& root_;
  const Plan& plan_;
  const Router& router_;
  std::span<const StagedFile> files_;
  Changes changes_;
  std::vector<std::string> existing_;  // Of the files or folders that this run produces.
  std::vector<Entry> replaced_;
};

}  // namespace

Changes plan_changes(const Destination& destination, const Plan& plan, const Router& router,
                     std::span<const StagedFile> files, Receipt& receipt) {
  return ChangePlanner(destination, plan, router, files).plan(receipt);
}

}  // namespace tablepub
