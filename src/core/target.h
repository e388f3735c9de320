#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/job.h"
#include "core/workers.h"

namespace tablepub {

// What a kind of target can do. The planner asks this, never the target's name.
struct Capabilities {
  bool merge = false;
  bool sql = false;               // Hooks and --ddl.
  bool keeps_definition = false;  // Truncate keeps the columns; elsewhere it is replace.
  bool fills_absent = false;      // Columns left out of a write get their default or NULL.
  bool fixed_partitions = false;  // Existing data dictates the partition columns.
  bool own_partitions = false;    // It can tell partitions apart without --partition-by.
  size_t max_columns = kMaxColumns;
  std::string (*fit_name)(const std::string&) = nullptr;  // Changes names that the target cannot hold.
};

struct TargetState {
  // A template's paths are known only once the rows are staged, so it checks for itself what exists.
  enum class Presence : uint8_t { kMissing, kExists, kDependsOnRows };
  Presence presence = Presence::kMissing;
  Columns columns;  // Empty if the target has no schema to keep.
  std::vector<std::string> key;
  std::vector<std::string> partitions;
  bool has_own_partitions = false;  // It can tell partitions apart without --partition-by.
  // Columns whose values are in paths as text. They stay text, or 1.10 would take the place of 1.1.
  std::vector<std::string> text_in_paths;
  bool made_by_ddl = false;  // The columns are those that --ddl has just given a new table.
};

// What the planner decided.
struct Plan {
  Mode action = Mode::kCreate;                // Create if the target is missing, whatever the mode.
  Columns columns;                            // The columns of every batch, under the target's names and types.
  std::vector<std::optional<size_t>> inputs;  // For each, the input's column that fills it; else it is NULL.
  std::vector<bool> type_is_held;             // For each, whether its type is the target's choice.
  bool defines_columns = true;                // The target gets these columns, and keeps none of its own.
  std::vector<size_t> added;                  // Those that the target lacks so far.
  std::vector<size_t> widened;                // Those that it has with a narrower type.
  std::vector<size_t> key;
  std::vector<size_t> partitions;
  // With --partition: for each of `partitions`, its one value, or nothing if it is free.
  std::vector<ColumnData> partition_values;
  std::vector<std::string> notes;
};

enum class Guarantee : uint8_t { kAtomic, kRecoverable };

struct WrittenFile {
  std::string path;
  int64_t rows = 0;
  int64_t bytes = 0;
};

// What is staged, and what the commit will do with it.
struct Receipt {
  int64_t rows = 0;
  Guarantee guarantee = Guarantee::kAtomic;
  std::string table;
  std::vector<WrittenFile> files;
  std::vector<std::string> removed_files;
  std::vector<std::string> statements;
  bool replaces_data = false;
  std::optional<int64_t> rows_replaced;  // Counted only for --dry-run and --max-shrink.
};

// The half of a sink that writes rows where readers do not see them.
class Stager {
 public:
  virtual ~Stager() = default;

  virtual int64_t batch_bytes() const { return 1 << 20; }
  // Runs on a worker. It rejects, and drops from the batch, the rows that the target cannot hold.
  virtual Finish prepare(Batch& batch) = 0;
  virtual Receipt finish() = 0;
};

// The half that decides. Dropping it before the commit leaves the target as it was.
class Target {
 public:
  virtual ~Target() = default;

  virtual std::string name() const = 0;
  virtual Capabilities capabilities() const = 0;
  // If only the rows tell what to lock, this returns true, and what is staged before `open` is a rehearsal.
  virtual bool start_scouting() { return false; }
  // Takes the lock, and finishes or undoes what a dead job left.
  virtual void open() = 0;
  // The job that has already landed here under this job's id or idempotency key.
  virtual std::optional<std::string> landed() = 0;
  // Only for targets that can do SQL.
  virtual void run_hook(const std::string& /*option*/, const std::string& /*sql*/) {}
  virtual TargetState describe() = 0;
  // Forgets what was staged before. The plan outlives the stager.
  virtual std::unique_ptr<Stager> stage(const Plan& plan) = 0;
  // Checks what must hold once the hooks have run. A dry run ends here.
  virtual void verify() {}
  virtual void commit() = 0;
  // What a failure from now on would not undo, if anything.
  virtual std::string lasting_changes() const { return ""; }
  // Called once the ledger knows of the commit, so the target need not remember it.
  virtual void forget_commit() {}
};

}  // namespace tablepub
