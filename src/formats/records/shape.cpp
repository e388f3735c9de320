#include "formats/records/shape.h"

#include <algorithm>

#include "formats/text/inference.h"

namespace tablepub {
namespace {

constexpr size_t kMostKeys = 500;
const ReadOptions kPlain;

}  // namespace

void trust_numbers(Evidence& evidence, char mark) {
  Evidence::Numbers& numbers = mark == ',' ? evidence.with_comma : evidence.with_point;
  if (numbers.count == 0) return;
  numbers.proven = true;
  numbers.fraction |= std::exchange(numbers.code, false);
}

Shape* Shape::member(const std::string& key) {
  const size_t position = std::ranges::find(keys_, key) - keys_.begin();
  text_ |= (lists_ && objects_) || position == kMostKeys;
  if (text_) return nullptr;
  if (position == keys_.size()) {
    keys_.push_back(key);
    members_.emplace_back();
  }
  return &members_[position];
}

void Shape::add(const Member& value) {
  if (!value.text || text_) return;
  const std::string& text = *value.text;
  text_ = value.is_string;
  if (text_) return;
  if (text[0] != '[' && text[0] != '{')
    return scalars_.add({text.data(), static_cast<uint32_t>(text.size())}, 1, {kPlain});
  (text[0] == '[' ? lists_ : objects_) = true;
  const auto members = text[0] == '[' ? split_list(text) : split_object(text);
  text_ = !members;
  std::vector<std::string_view> seen;
  for (size_t i = 0; members && i < members->size() && !text_; ++i) {
    const Member& one = (*members)[i];
    text_ = objects_ && std::ranges::contains(seen, one.key);
    if (objects_) seen.push_back(one.key);
    if (Shape* shape = member(one.key)) shape->add(one);
  }
}

void Shape::merge(const Shape& later) {
  lists_ |= later.lists_;
  objects_ |= later.objects_;
  text_ |= later.text_;
  scalars_.merge(later.scalars_);
  for (size_t i = 0; i < later.keys_.size(); ++i) {
    if (Shape* shape = member(later.keys_[i])) shape->merge(later.members_[i]);
  }
}

Type Shape::type() const {
  if (text_ || (lists_ && objects_) || ((lists_ || objects_) && scalars_.values > 0) || (objects_ && keys_.empty()))
    return arrow::utf8();
  if (lists_) return arrow::list(members_.empty() ? arrow::utf8() : members_[0].type());
  if (objects_) {
    arrow::FieldVector fields;
    for (size_t i = 0; i < keys_.size(); ++i) fields.push_back(arrow::field(keys_[i], members_[i].type()));
    return arrow::struct_(fields);
  }
  std::array<ColumnEvidence, 1> column = {{{.evidence = scalars_}}};
  trust_numbers(column[0].evidence, '.');
  return scalars_.values == 0 ? arrow::utf8() : infer_types(column, kPlain)[0].type;
}

bool Shape::has_blanks() const {
  return !text_ && scalars_.values == 0 && (members_.empty() || std::ranges::any_of(members_, &Shape::has_blanks));
}

}  // namespace tablepub
