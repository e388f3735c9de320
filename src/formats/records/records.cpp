#include "formats/records/records.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tablepub {

size_t Records::find(std::string_view name) {
  const auto [entry, is_new] = positions_.try_emplace(std::string(name), fields.size());
  if (is_new) {
    if (fields.size() == kMaxColumns)
      fail("{} has more than the limit of 20,000 different keys.", batch.origins.file());
    fields.push_back({.name = entry->first});
  }
  return fields[last_].next = entry->second;
}

void Records::start_with(std::span<const std::string> names, size_t records) {
  const size_t expected = std::min(records, text.size() / 16 / names.size());
  for (const std::string& name : names) {
    Field& field = fields[find(name)];
    field.cells.reserve(expected);
    field.rows.reserve(expected);
  }
  known_ = fields.size();
}

void Records::end_record(int64_t position, std::string_view original) {
  known_ = fields.size();
  if (count == 0) first_width = known_;
  // Most fields will have about as many cells as the first record suggests.
  for (size_t i = 0; count == 0 && i < known_ && !original.empty(); ++i) {
    const size_t expected = std::min(text.size() / original.size() * 9 / 8, text.size() / 4 / known_);
    fields[i].cells.reserve(expected);
    fields[i].rows.reserve(expected);
  }
  batch.origins.add(count++, position);
  originals.emplace_back(position, original);
}

void Records::set_aside(Place place, std::string why, std::string_view original) {
  for (; fields.size() > known_; fields.pop_back()) positions_.erase(fields.back().name);
  last_ = 0;
  for (Field& field : fields) {
    if (field.rows.empty() || field.rows.back() != count) continue;
    field.rows.pop_back();
    field.cells.pop_back();
    if (!field.nested.empty() && field.nested.back() == field.cells.size()) field.nested.pop_back();
  }
  batch.bad.push_back({std::move(place), std::move(why), std::string(original)});
}

std::string Records::original_at(int64_t position) const {
  const auto found = std::ranges::lower_bound(originals, position, {}, [](const auto& entry) { return entry.first; });
  if (!found->second.empty()) return std::string(found->second);
  const auto row = static_cast<uint32_t>(found - originals.begin());
  nlohmann::ordered_json json;
  for (const Field& field : fields) {
    const auto cell = std::ranges::lower_bound(field.rows, row);
    if (cell != field.rows.end() && *cell == row) json[field.name] = field.cells[cell - field.rows.begin()].text();
  }
  return json.dump();
}

std::string_view Records::keep(std::string_view some) {
  if (kept_.empty() || some.size() > room_) {
    room_ = std::max<size_t>(some.size(), 64 << 10);
    kept_.emplace_back().room(room_);
  }
  room_ -= some.size();
  kept_.back().append(some);
  return kept_.back().view().substr(kept_.back().size() - some.size());
}

}  // namespace tablepub
