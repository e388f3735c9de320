#include "publish/input.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "formats/text/inference.h"

namespace tablepub {
namespace {

using Kind = Input::Origin::Kind;
using Unit = PartitionRule::Unit;

class Editor {
 public:
  Editor(Input& input, const Columns& source, Context& context)
      : input_(input), source_(source), context_(context), edits_(context.job().edits) {}

  void edit() {
    input_.columns = source_;
    for (size_t i = 0; i < source_.size(); ++i) input_.origins.push_back({.column = i});
    rename();
    for (const auto& [name, value] : edits_.added) add_constant(name, value);
    const Output& output = context_.job().output;
    for (const auto& [name, value] : output.partition) {
      const bool derived = std::ranges::any_of(output.partition_by, [&](const auto& rule) {
        return rule.unit != Unit::kValue && folded(rule.name) == folded(name);
      });
      if (!derived && !index().find(name)) add_constant(name, value);
    }
    set_types();
    for (const PartitionRule& rule : output.partition_by) {
      if (rule.unit != Unit::kValue) add_date_part(rule);
    }
    for (const auto& [name, text] : edits_.descriptions) input_.columns[find(name, "--describe")].comment = text;
    if (!edits_.select.empty()) select();
    if (input_.columns.size() > kMaxColumns) fail("the table has more than the limit of 20,000 columns.");
  }

 private:
  // Rebuilt only when names have changed, since a schema file looks up every column.
  const NameIndex& index() {
    if (!index_) index_.emplace(names_of(input_.columns));
    return *index_;
  }

  // Options may use a column's old name or its new one.
  size_t find(const std::string& name, std::string_view option) {
    if (const auto position = index().find(name)) return *position;
    if (const auto position = old_names_.find(name)) return *position;
    return index().require(name, edits_.from_file ? "--schema-file" : option);
  }

  void rename() {
    if (edits_.snake_names) {
      std::vector<std::string> names;
      for (const Column& column : source_) names.push_back(snake_case(column.name));
      const auto distinct = distinct_names(names);
      for (size_t i = 0; i < names.size(); ++i) {
        Column& column = input_.columns[i];
        if (distinct[i] != names[i]) {
          input_.notes.push_back(
              fmt::format("column {} is now {}, to keep names distinct.", in_quotes(column.name), distinct[i]));
          if (column.comment.empty()) column.comment = column.name;
        }
        column.name = distinct[i];
      }
    }
    const NameIndex tidied(names_of(input_.columns));
    for (const auto& [from, to] : edits_.renames) {
      if (trimmed(to).empty()) wrong_usage("--rename {}= lacks the new name.", printable(from));
      const auto old = old_names_.find(from);
      input_.columns[old ? *old : tidied.require(from, "--rename")].name = trimmed(to);
    }
    for (size_t i = 0; !edits_.renames.empty() && i < input_.columns.size(); ++i) {
      if (index().find(input_.columns[i].name) != i)
        wrong_usage("--rename leaves two columns called {}.", in_quotes(input_.columns[i].name));
    }
  }

  void add(Column column, Input::Origin origin) {
    if (index().find(column.name))
      wrong_usage("the input already has a column {}. Use another name, or --rename.", in_quotes(column.name));
    kept_.push_back(input_.columns.size());
    input_.columns.push_back(std::move(column));
    input_.origins.push_back(std::move(origin));
    index_.reset();
  }

  void add_constant(const std::string& name, std::string value) {
    if (value == "@file") return add({.name = name, .type = arrow::utf8()}, {.kind = Kind::kFileName});
    if (value == "@executionid") value = context_.run().id;
    if (value == "@now") value = fmt::format("{:%FT%T}Z", context_.run().started);
    // It gets the type that a column of such values would.
    static const ReadOptions kPlain;
    std::array<ColumnEvidence, 1> column;
    column[0].evidence.add(as_spelled(value), 1, {kPlain});
    add({.name = name, .type = infer_types(column, kPlain)[0].type}, {.kind = Kind::kConstant, .text = value});
  }

  void set_types() {
    for (const GivenType& given : edits_.types) {
      const size_t position = find(given.column, "--type");
      input_.columns[position].type = given.type;
      input_.columns[position].tightest = nullptr;
      input_.columns[position].dialect.clear();
      input_.columns[position].type_given = true;
      input_.origins[position].choice = given.chosen ? Choice::kUser : Choice::kTarget;
    }
  }

  void add_date_part(const PartitionRule& rule) {
    const size_t base = find(rule.column, "--partition-by");
    Input::Origin origin = input_.origins[base];
    if (origin.kind != Kind::kSource)
      wrong_usage("--partition-by takes date parts only of the input's own columns. Use --partition for a constant.");
    origin.kind = Kind::kDatePart;
    origin.unit = rule.unit;
    origin.text = input_.columns[base].name;
    origin.date_type = input_.columns[base].type->id() == arrow::Type::NA ? arrow::utf8() : input_.columns[base].type;
    add({.name = rule.name,
         .type = rule.unit == Unit::kYear  ? arrow::int64()
                 : rule.unit == Unit::kDay ? arrow::date32()
                                           : arrow::utf8()},
        origin);
  }

  // Columns that other options add stay, whether they are listed or not.
  void select() {
    std::vector<size_t> order;
    std::vector<bool> taken(input_.columns.size());
    for (const std::string& name : edits_.select) {
      if (taken[order.emplace_back(find(name, "--select"))]) wrong_usage("--select names {} twice.", in_quotes(name));
      taken[order.back()] = true;
    }
    std::ranges::copy_if(kept_, std::back_inserter(order), [&](size_t position) { return !taken[position]; });
    std::vector<std::string> unlisted;
    for (size_t i = 0; edits_.from_file && i < source_.size(); ++i) {
      if (!taken[i]) unlisted.push_back(printable(input_.columns[i].name));
    }
    if (!unlisted.empty())
      input_.notes.push_back(fmt::format("left out the columns that are not listed: {}.", list_some(unlisted)));
    const Columns columns = std::exchange(input_.columns, {});
    const auto origins = std::exchange(input_.origins, {});
    for (const size_t position : order) {
      input_.columns.push_back(columns[position]);
      input_.origins.push_back(origins[position]);
    }
  }

  Input& input_;
  const Columns& source_;
  Context& context_;
  const SchemaEdits& edits_;
  NameIndex old_names_{names_of(source_)};
  std::optional<NameIndex> index_;
  std::vector<size_t> kept_;
};

}  // namespace

Input::Input(const Columns& source, Context& context) { Editor(*this, source, context).edit(); }

}  // namespace tablepub
