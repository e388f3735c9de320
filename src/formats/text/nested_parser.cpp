#include "formats/text/nested_parser.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>

#include <algorithm>

#include "core/text.h"
#include "core/text_builder.h"
#include "formats/text/column_formatter.h"
#include "formats/text/nested_text.h"

namespace tablepub {
namespace {

using Id = arrow::Type;

// The texts that will be one child column, each with the row that it belongs to.
struct Child {
  void add(const Member& member, int64_t row) {
    rows.push_back(row);
    are_strings.push_back(member.is_string);
    member.text ? texts.add(*member.text) : texts.add_null();
  }

  std::vector<bool> are_strings;
  TextBuilder texts;
  std::vector<int64_t> rows;
};

class NestedParser : public ColumnParser {
 public:
  explicit NestedParser(const CellRules& rules)
      : rules_(rules),
        type_(*rules.type),
        fields_(type_.id() == Id::MAP ? type_.field(0)->type()->fields() : type_.fields()) {}

  void add(std::span<const Cell> cells) override {
    std::vector<Child> children(fields_.size());
    std::vector<int32_t> offsets = {0};
    std::vector<int64_t> nulls;
    for (int64_t row = 0; row < std::ssize(cells); ++row) {
      const bool null = cells[row].is_null() || is_given_null_word(cells[row], *rules_.options);
      const std::string why = null ? "" : deal(cells[row].text(), row, children);
      if (!why.empty()) refuse(cells, row, why);
      if (null || !why.empty()) nulls.push_back(row);
      for (Child& child : children) {
        if (type_.id() == Id::STRUCT && std::ssize(child.rows) == row) child.add({}, row);
      }
      offsets.push_back(children.empty() ? 0 : static_cast<int32_t>(children[0].rows.size()));
    }
    arrow::ArrayDataVector members;
    for (size_t i = 0; i < children.size(); ++i) members.push_back(parse(children[i], fields_[i]->type(), cells));
    if (type_.id() == Id::MAP)
      members = {arrow::ArrayData::Make(type_.field(0)->type(), offsets.back(), {nullptr}, members, 0)};
    arrow::BufferVector buffers = {validity_without(nulls, std::ssize(cells))};
    if (type_.id() != Id::STRUCT) buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
    parts_.push_back(
        arrow::MakeArray(arrow::ArrayData::Make(rules_.type, std::ssize(cells), buffers, members, std::ssize(nulls))));
    first_row_ += std::ssize(cells);
  }

  ColumnData finish() override {
    if (parts_.empty()) return null_column(rules_.type, 0);
    return (parts_.size() == 1 ? parts_[0] : unwrap(arrow::Concatenate(parts_), rules_.column))->data();
  }

 private:
  // Hands a value's members to the children. Returns what is wrong with it, if anything.
  std::string deal(std::string_view text, int64_t row, std::vector<Child>& children) const {
    const auto members = type_.id() == Id::LIST ? split_list(text) : split_object(text);
    if (!members)
      return type_.id() == Id::LIST ? "it is not a list such as [1,2] or {1,2}." : "it is not a JSON object.";
    for (const Member& member : *members) {
      if (type_.id() == Id::MAP) children[0].add({.text = member.key}, row);
      const int field = type_.id() == Id::STRUCT
                            ? static_cast<const arrow::StructType&>(type_).GetFieldIndex(member.key)
                            : static_cast<int>(children.size()) - 1;
      if (field < 0) return "one of its keys is not a field of that type.";
      if (type_.id() == Id::STRUCT && std::ssize(children[field].rows) > row) return "it has a key twice.";
      children[field].add(member, row);
    }
    return "";
  }

  ColumnData parse(Child& child, const Type& type, std::span<const Cell> cells) {
    const ReadOptions plain{.zone = rules_.options->zone};
    const CellRules rules{.column = rules_.column,
                          .type = type,
                          .choice = rules_.choice,
                          .settled = rules_.settled,
                          .reading = {.mark = '.', .codes_are_numbers = true},
                          .options = &plain};
    const ColumnData texts = child.texts.finish();
    const auto parser = ColumnParser::make(rules, texts->length);
    ColumnFormatter formatter;
    const auto members = formatter.format_stored(*texts, 0, texts->length);
    for (size_t i = 0; i < members.size(); ++i) {
      if (child.are_strings[i]) members[i].quoting = Quoting::kLiteral;
    }
    if (!members.empty()) parser->add(members);
    for (const Misfit& misfit : parser->misfits)
      refuse(cells, child.rows[misfit.row], fmt::format("of one of its members, {}", misfit.why));
    return parser->finish();
  }

  void refuse(std::span<const Cell> cells, int64_t row, std::string_view why) {
    misfits.push_back({first_row_ + row, std::string(cells[row].text()), ValueReader(rules_).misfit(why).error()});
  }

  const CellRules& rules_;
  const arrow::DataType& type_;
  arrow::FieldVector fields_;
  arrow::ArrayVector parts_;
  int64_t first_row_ = 0;
};

}  // namespace

std::unique_ptr<ColumnParser> make_nested_parser(const CellRules& rules) {
  return std::make_unique<NestedParser>(rules);
}

}  // namespace tablepub
