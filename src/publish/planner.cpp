#include "publish/planner.h"

#include <arrow/type_traits.h>

#include <algorithm>
#include <map>

#include "core/names.h"
#include "core/options.h"
#include "core/text.h"

namespace tablepub {
namespace {

using Presence = TargetState::Presence;

// A column without values is text, which can take whatever comes later.
Column as_new(Column column) {
  if (column.type->id() == arrow::Type::NA) column.type = arrow::utf8();
  return column;
}

// Whether the input's values are meant for the held type, although theirs differs: 0 and 1, times without a zone, JSON.
bool reads_as(const Column& given, const Column& held) {
  const auto id = held.type->id();
  return (arrow::is_nested(id) && (is_text(given.type) || arrow::is_nested(given.type->id()))) ||
         (id == arrow::Type::BOOL && arrow::is_integer(given.type->id())) ||
         (arrow::is_time(id) && is_text(given.type)) ||
         (id == arrow::Type::TIMESTAMP && arrow::is_temporal(given.type->id()) &&
          is_zoned(*held.type) != is_zoned(*given.type));
}

class Planner {
 public:
  Planner(Columns input, const Output& output, const TargetState& state, const Capabilities& can,
          const std::string& target)
      : input_(std::move(input)), output_(output), state_(state), can_(can), target_(target) {}

  Plan plan() && {
    plan_.action = choose_action(output_, state_, can_, target_);
    fit_names();
    const bool starts_afresh = plan_.action == Mode::kCreate || plan_.action == Mode::kReplace;
    plan_.defines_columns = state_.columns.empty() || (starts_afresh && !state_.made_by_ddl);
    if (plan_.defines_columns) {
      const NameIndex stay_text(state_.text_in_paths);
      for (size_t i = 0; i < input_.size(); ++i) {
        const bool held = stay_text.find(input_[i].name) && !input_[i].type_given;
        add(as_new(input_[i]), i, held);
        if (held) plan_.columns.back().type = arrow::utf8();
      }
    } else if (input_.empty()) {
      // JSON and XML without records have no keys either.
      for (const Column& held : state_.columns) {
        if (!held.generated) add(held, std::nullopt, true);
        if (!held.generated && !held.type) plan_.columns.back().type = arrow::utf8();
      }
    } else {
      match_columns();
    }
    if (plan_.columns.empty() && input_.empty())
      fail("the input has no records, and so no columns to give {}.", target_);
    if (plan_.columns.empty()) fail("the input has no column in common with {}.\n{}", target_, side_by_side());
    if (const size_t count =
            std::max(plan_.columns.size(), plan_.defines_columns ? 0 : state_.columns.size() + plan_.added.size());
        count > can_.max_columns) {
      fail("{} would have {}, but can have {}. Keep fewer with --select.", target_,
           counted(static_cast<int64_t>(count), "column"), can_.max_columns);
    }
    choose_key();
    choose_partitions();
    return std::move(plan_);
  }

 private:
  void add(Column column, std::optional<size_t> from, bool held_type) {
    plan_.columns.push_back(std::move(column));
    plan_.inputs.push_back(from);
    plan_.type_is_held.push_back(held_type);
  }

  std::string fitted(const std::string& name) const { return can_.fit_name == nullptr ? name : can_.fit_name(name); }

  void fit_names() {
    for (Column& column : input_) {
      const std::string name = fitted(column.name);
      if (name == column.name) continue;
      plan_.notes.push_back(fmt::format("the target cannot hold the name {}, so that column is {}.",
                                        in_quotes(column.name), printable(name)));
      if (column.comment.empty()) column.comment = column.name;
      column.name = name;
    }
  }

  // For each of the target's columns, the input's.
  void pair_columns() {
    const NameIndex index(names_of(input_));
    // Of columns a and A, the second was renamed when it was read, and has its name as its comment.
    std::map<std::string, size_t> renamed;
    for (size_t i = 0; i < input_.size(); ++i) {
      if (index.find(input_[i].comment).value_or(i) != i) renamed.try_emplace(input_[i].comment, i);
    }
    const NameIndex held(names_of(state_.columns));
    used_.resize(input_.size());
    size_t next = 0;
    for (const Column& column : state_.columns) {
      std::optional<size_t> found = index.find(column.name);
      if (found && renamed.contains(column.name) && held.find(input_[*found].name) != pairs_.size())
        found = renamed[column.name];
      if (found && held.find(input_[*found].name).value_or(pairs_.size()) != pairs_.size()) found.reset();
      if (output_.match_position)
        found = next < input_.size() && !column.generated ? std::optional(next++) : std::nullopt;
      if (found && (used_[*found] || column.generated)) found.reset();
      if (found) used_[*found] = true;
      pairs_.push_back(found);
    }
  }

  void match_columns() {
    pair_columns();
    const bool strict = output_.strategy == Strategy::kFail || output_.strategy == Strategy::kExact;
    std::vector<std::string> absent;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      const Column& held = state_.columns[i];
      if (pairs_[i]) {
        add_matched(held, *pairs_[i]);
      } else if (held.generated) {
        continue;
      } else if (std::ranges::contains(state_.partitions, held.name)) {
        refuse(fmt::format("the input lacks the partition column {}", in_quotes(held.name)),
               "--partition-by derives it from a date; --partition gives its value");
      } else if (strict && (!held.fills_itself || output_.strategy == Strategy::kExact)) {
        refuse(fmt::format("the input lacks column {}", in_quotes(held.name)),
               "--schema retain fills it with NULL or its default");
      } else if (!held.nullable && !held.fills_itself && plan_.action != Mode::kMerge) {
        refuse(fmt::format("the input lacks column {}, which cannot be NULL", in_quotes(held.name)),
               "--add-column can supply it");
      } else {
        if (!strict) absent.push_back(printable(held.name));
        Column empty = held;
        if (!empty.type) empty.type = arrow::utf8();
        if (!can_.fills_absent) add(empty, std::nullopt, true);
      }
    }
    if (!absent.empty())
      plan_.notes.push_back(
          fmt::format("the input lacks {}; new rows get NULL or the default there.", list_some(absent)));
    if (output_.strategy == Strategy::kExact) check_order();
    add_unmatched(strict);
  }

  void add_matched(Column column, size_t from) {
    const Column& given = input_[from];
    if (column.type_is_loose && given.type_given) column.type = nullptr;
    // Numbers and times may grow where nothing declares their type, but a partition's spelling must stay.
    if (column.type && column.type_is_loose && !std::ranges::contains(state_.partitions, column.name) &&
        output_.strategy != Strategy::kExact) {
      const Type wider = widen(column.type, given.type);
      if (!is_text(wider) || output_.strategy == Strategy::kApplyNewSchema)
        column.type = wider->Equals(given.type) && !is_text(wider) ? nullptr : wider;
    }
    const bool has_type = column.type != nullptr;
    if (!has_type) column.type = as_new(given).type;
    const bool differs = has_type && given.type->id() != arrow::Type::NA && !given.type->Equals(column.type);
    if (differs && output_.strategy == Strategy::kExact) {
      refuse(fmt::format("column {} has another type", in_quotes(column.name)),
             "--type changes the input's; the default --schema converts values that fit");
    }
    if (has_type && output_.strategy == Strategy::kApplyNewSchema && !reads_as(given, column)) {
      const bool too_long = column.max_characters > 0 && given.longest > column.max_characters;
      if (const Type wider = widen_for(column.type, given); too_long || !wider->Equals(column.type)) {
        plan_.notes.push_back(fmt::format("column {} widens from {} to {}.", in_quotes(column.name),
                                          too_long ? column.declared : type_name(column.type), type_name(wider)));
        plan_.widened.push_back(plan_.columns.size());
        column.type = wider;
        column.max_characters = 0;
        column.staged_as.clear();
      }
    }
    add(std::move(column), from, has_type);
  }

  // Hive folders put their columns last, wherever they stood.
  void check_order() const {
    std::vector<size_t> order;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      if (pairs_[i] && !std::ranges::contains(state_.partitions, state_.columns[i].name))
        order.push_back(pairs_[i].value_or(0));
    }
    if (!std::ranges::is_sorted(order)) refuse("the columns are in another order", "--select reorders them");
  }

  void add_unmatched(bool strict) {
    const NameIndex held(names_of(state_.columns));
    std::vector<std::string> names;
    for (size_t i = 0; i < input_.size(); ++i) {
      if (used_[i]) continue;
      const std::string& name = input_[i].name;
      if (strict || (output_.strategy != Strategy::kRetain && held.find(name))) {
        refuse(
            fmt::format(held.find(name) ? fmt::runtime("column {} cannot be written")
                                        : fmt::runtime("the input has a new column {}"),
                        in_quotes(name)),
            held.find(name)
                ? "--schema retain leaves it out"
                : "--schema apply-new-columns adds it; --schema retain leaves it out; --rename pairs it with another");
      }
      names.push_back(printable(name));
      if (output_.strategy == Strategy::kRetain) continue;
      plan_.added.push_back(plan_.columns.size());
      add(as_new(input_[i]), i, false);
    }
    if (!names.empty()) {
      plan_.notes.push_back(output_.strategy == Strategy::kRetain
                                ? fmt::format("left out what the target has no column for: {}.", list_some(names))
                                : fmt::format("new columns in the target: {}.", list_some(names)));
    }
  }

  [[noreturn]] void refuse(const std::string& why, const char* remedy) const {
    fail("the input does not match {}: {}.\n{}{}.", target_, why, side_by_side(), remedy);
  }

  // Of a wide table, only what differs.
  std::string side_by_side() const {
    constexpr size_t kMostLines = 30;
    std::vector<std::vector<std::string>> lines = {{"", "input", "", "target", ""}};
    const auto line = [&](const Column* given, const Column* held) {
      const bool same = given != nullptr && held != nullptr && (!held->type || given->type->Equals(held->type));
      if (lines.size() > kMostLines || (same && pairs_.size() > kMostLines)) return;
      lines.push_back({given == nullptr  ? "-"
                       : held == nullptr ? "+"
                       : same            ? ""
                                         : "~",
                       given != nullptr ? printable(given->name) : "",
                       given != nullptr ? type_name(as_new(*given).type) : "",
                       held != nullptr ? printable(held->name) : "", held != nullptr ? type_name(held->type) : ""});
    };
    for (size_t i = 0; i < pairs_.size(); ++i)
      line(pairs_[i] ? &input_[pairs_[i].value_or(0)] : nullptr, &state_.columns[i]);
    for (size_t i = 0; i < used_.size(); ++i) {
      if (!used_[i]) line(&input_[i], nullptr);
    }
    return tabulate(lines, "  ");
  }

  void choose_key() {
    const bool merging = plan_.action == Mode::kMerge;
    if (!merging && !plan_.defines_columns) {
      for (const std::string& name : output_.key) NameIndex(names_of(plan_.columns)).require(fitted(name), "--key");
      return;
    }
    if (merging && output_.key.empty() && state_.key.empty())
      wrong_usage("{} has no primary key. Name the columns to merge on with --key.", target_);
    if (output_.mode == Mode::kMerge && !merging && output_.key.empty())
      wrong_usage("a merge that creates its table needs --key.");
    const NameIndex index(names_of(plan_.columns));
    for (const std::string& name : output_.key.empty() && merging ? state_.key : output_.key) {
      plan_
          .columns[plan_.key.emplace_back(
              index.require(fitted(name), output_.key.empty() ? "the primary key" : "--key"))]
          .nullable = false;
    }
  }

  void choose_partitions() {
    const NameIndex index(names_of(plan_.columns));
    const auto add_partition = [&](const std::string& name, const char* option) {
      const size_t column = index.require(fitted(name), option);
      if (!std::ranges::contains(plan_.partitions, column)) plan_.partitions.push_back(column);
    };
    for (const PartitionRule& rule : output_.partition_by) add_partition(rule.name, "--partition-by");
    if (plan_.partitions.empty() && !plan_.defines_columns) {
      for (const std::string& name : state_.partitions) add_partition(name, "the target's partitions");
    }
    for (const auto& [name, value] : output_.partition) add_partition(name, "--partition");

    std::vector<std::string> names;
    for (const size_t column : plan_.partitions) {
      const std::string& name = names.emplace_back(plan_.columns[column].name);
      if (std::ranges::contains(plan_.widened, column))
        fail("the partition column {} cannot change its type.", in_quotes(name));
    }
    if (can_.fixed_partitions && !plan_.defines_columns && names != state_.partitions) {
      const auto described = [](const auto& list) { return list.empty() ? "nothing" : join(list); };
      fail("{} is partitioned by {}, not by {}. Use --mode replace to change that.", target_,
           described(state_.partitions), described(names));
    }
    if (output_.mode == Mode::kOverwritePartitions && names.empty() && !can_.own_partitions &&
        !state_.has_own_partitions) {
      wrong_usage("--mode overwrite-partitions needs --partition-by or --partition, to know what a partition is.");
    }
  }

  Columns input_;
  const Output& output_;
  const TargetState& state_;
  const Capabilities& can_;
  const std::string& target_;
  Plan plan_;
  std::vector<std::optional<size_t>> pairs_;
  std::vector<bool> used_;
};

}  // namespace

void check_capabilities(const Output& output, const Capabilities& can, const std::string& target) {
  if (!can.merge && (output.mode == Mode::kMerge || !output.key.empty())) {
    wrong_usage("--mode merge and --key need a database table, which {} is not. See --mode overwrite-partitions.",
                target);
  }
  if (!can.sql && !(output.pre_sql.empty() && output.post_sql.empty() && output.ddl.empty())) {
    wrong_usage("--pre-sql, --post-sql and --ddl need a database, which {} is not.", target);
  }
}

Mode choose_action(const Output& output, const TargetState& state, const Capabilities& can, const std::string& target) {
  const Mode mode = output.mode;
  if (state.presence == Presence::kMissing) {
    if ((mode == Mode::kAppend || mode == Mode::kTruncate || mode == Mode::kMerge) && !output.create_missing) {
      fail("{} does not exist, so there is nothing to {}. Check its name, or pass --create-missing.", target,
           mode == Mode::kAppend  ? "append to"
           : mode == Mode::kMerge ? "merge into"
                                  : "truncate");
    }
    return Mode::kCreate;
  }
  if (state.presence == Presence::kDependsOnRows) return mode;
  if (mode == Mode::kCreate) {
    fail("{} already exists. Say what should happen with --mode append, truncate, replace{} overwrite-partitions{}.",
         target, can.merge ? "," : " or", can.merge ? " or merge" : "");
  }
  return mode == Mode::kTruncate && !can.keeps_definition ? Mode::kReplace : mode;
}

Plan make_plan(const Columns& input, const Output& output, const TargetState& state, const Capabilities& can,
               const std::string& target) {
  return Planner(input, output, state, can, target).plan();
}

}  // namespace tablepub
