#include "sinks/files/fan_out.h"

#include <algorithm>
#include <unordered_map>

#include "sinks/files/interner.h"

namespace tablepub {
namespace {

constexpr uint16_t kNoLane = UINT16_MAX;
constexpr uint32_t kLanesPerSpill = 4;
// What Arrow and the footer take to keep track of one column of one run, however short.
constexpr int64_t kColumnOverhead = 512;

}  // namespace

// Each lane cuts every column of a batch once more, so wide tables get fewer.
FanOut::FanOut(const Setup& setup, size_t columns)
    : setup_(setup),
      columns_(columns),
      shared_lanes_(std::clamp<size_t>(4096 / columns, 4, 32)),
      lanes_(shared_lanes_ + std::clamp<size_t>(4096 / columns, 2, 256)),
      lanes_used_(shared_lanes_) {
  while (spills_.size() * kLanesPerSpill < shared_lanes_)
    spills_.push_back(std::make_shared<Spill>(setup.context.temp_dir()));
}

// A route is judged by its share of the batch in which it first appears.
void FanOut::assign_lanes(std::span<const uint32_t> routes) {
  std::unordered_map<uint32_t, size_t> counts;
  for (const uint32_t route : routes) {
    if (lane_of_route_[route] == kNoLane) ++counts[route];
  }
  for (const auto& [route, count] : counts) {
    const bool own = lanes_used_ < lanes_.size() && count * (lanes_.size() - shared_lanes_) >= routes.size();
    const uint32_t lane = lane_of_route_[route] = own ? lanes_used_++ : route / setup_.stride % shared_lanes_;
    lanes_[lane].route = route;
    ++lanes_[lane].routes;
  }
}

std::vector<uint32_t> FanOut::lanes_for(std::span<const uint32_t> routes) {
  std::vector<uint32_t> lanes(routes.size());
  const size_t needed = size_t{std::ranges::max(routes)} + 1;
  const std::scoped_lock lock(mutex_);
  if (needed > lane_of_route_.size()) lane_of_route_.resize(needed, kNoLane);
  for (size_t row = 0; row < routes.size(); ++row) {
    if (lane_of_route_[routes[row]] == kNoLane) [[unlikely]]
      assign_lanes(routes);
    lanes[row] = lane_of_route_[routes[row]];
  }
  return lanes;
}

FanOut::Parcel FanOut::pack(uint32_t lane, Rows rows) {
  if (lane >= shared_lanes_) rows.columns.resize(columns_);
  const int64_t bytes = rows.bytes() + kColumnOverhead * std::ssize(rows.columns);
  if (lane < shared_lanes_) {
    if (shared_bytes_ + bytes > setup_.budget / 2) return {lane, bytes, spills_[lane / kLanesPerSpill]->put(rows)};
    shared_bytes_ += bytes;
  }
  return {lane, bytes, std::move(rows)};
}

Finish FanOut::deal(std::vector<Rows> runs, std::span<const uint32_t> routes) {
  if (count_rows(runs) == 0) return nullptr;
  const std::vector<uint32_t> lanes = routes.empty() ? lanes_for(std::array{0U}) : lanes_for(routes);
  const auto [lowest, highest] = std::ranges::minmax(lanes);
  std::vector<Parcel> parcels;
  if (lowest == highest && lowest >= shared_lanes_) {
    for (Rows& run : runs) parcels.push_back(pack(lowest, std::move(run)));
  } else {
    for (size_t first = 0; Rows& run : runs) {
      if (lowest >= shared_lanes_) break;
      const auto values = arrow::Buffer::Wrap(routes.data() + first, run.count);
      run.columns.push_back(arrow::ArrayData::Make(arrow::uint32(), run.count, {nullptr, values}, 0));
      first += run.count;
    }
    std::vector<Rows> parts = split_rows(runs, lanes, highest + 1);
    for (uint32_t lane = lowest; lane <= highest; ++lane) {
      if (parts[lane].count > 0) parcels.push_back(pack(lane, std::move(parts[lane])));
    }
  }
  return [this, parcels = std::move(parcels)]() mutable { accept(std::move(parcels)); };
}

void FanOut::accept(std::vector<Parcel> parcels) {
  for (Parcel& parcel : parcels) {
    Lane& lane = lanes_[parcel.lane];
    lane.runs.push_back(std::move(parcel.rows));
    lane.bytes += parcel.bytes;
    if (parcel.lane < shared_lanes_) continue;
    own_bytes_ += parcel.bytes;
    lane.rows += std::get<Rows>(lane.runs.back()).count;
    if (lane.bytes >= setup_.piece_bytes && lane.rows >= setup_.group_rows) encode_own(lane, false);
  }
  while (own_bytes_ > 0 && own_bytes_ + shared_bytes_ > setup_.budget) {
    encode_own(*std::ranges::max_element(std::span(lanes_).subspan(shared_lanes_), {}, &Lane::bytes), false);
  }
  setup_.tasks.finish_ready();
}

void FanOut::encode_own(Lane& lane, bool last) {
  std::vector<Rows> runs;
  for (auto& run : std::exchange(lane.runs, {})) runs.push_back(std::get<Rows>(std::move(run)));
  const int64_t bytes = std::exchange(lane.bytes, 0);
  const int64_t rows = std::exchange(lane.rows, 0);
  if (!last && rows < setup_.group_rows) {
    setup_.context.note("some row groups have fewer rows than --row-group-rows, to stay within --memory.");
  } else if (!last && setup_.group_rows > 0) {
    lane.rows = rows % setup_.group_rows;
    lane.bytes = bytes / rows * lane.rows;
    for (Rows& run : slice_rows(runs, rows - lane.rows, lane.rows)) lane.runs.emplace_back(std::move(run));
    runs = slice_rows(runs, 0, rows - lane.rows);
  }
  own_bytes_ -= bytes - lane.bytes;
  const int64_t before = std::exchange(lane.rows_encoded, lane.rows_encoded + count_rows(runs));
  setup_.tasks.add([&writer = setup_.writer, route = lane.route, runs = std::move(runs), before, last]() -> Finish {
    return [&writer, route, last, pieces = writer.encode(runs, before)]() mutable {
      writer.write(route, std::move(pieces));
      if (last) writer.close(route);
    };
  });
  // There is no room for a second piece of this size.
  if (setup_.group_rows > 0 && bytes > 2 * setup_.piece_bytes) setup_.tasks.finish_all();
}

std::vector<uint32_t> FanOut::unpack(std::span<std::variant<Rows, Spill::Ticket>> items, std::vector<Rows>& runs) {
  std::vector<uint32_t> routes;
  for (auto& item : items) {
    const auto* ticket = std::get_if<Spill::Ticket>(&item);
    Rows& run = runs.emplace_back(ticket != nullptr ? ticket->spill->get(*ticket) : std::get<Rows>(std::move(item)));
    const auto* values = run.columns.back()->GetValues<uint32_t>(1);
    routes.insert(routes.end(), values, values + run.count);
    run.columns.pop_back();
    item = {};
  }
  return routes;
}

void FanOut::sort_out_small(Lane& lane) {
  setup_.tasks.add([this, &lane]() -> Finish {
    std::vector<Rows> runs;
    std::vector<uint32_t> groups = unpack(lane.runs, runs);
    std::vector<std::pair<uint32_t, std::vector<Piece>>> files;
    Interner group_of;
    for (uint32_t& group : groups) {
      const uint32_t route = std::exchange(group, group_of(group));
      if (group == files.size()) files.push_back({route, {}});
    }
    std::vector<Rows> parts = split_rows(std::exchange(runs, {}), groups, files.size());
    for (size_t i = 0; i < files.size(); ++i) {
      const Rows rows = std::move(parts[i]);
      files[i].second = setup_.writer.encode({&rows, 1}, 0);
    }
    return [&writer = setup_.writer, files = std::move(files)]() mutable {
      for (auto& [route, pieces] : files) {
        writer.write(route, std::move(pieces));
        writer.close(route);
      }
    };
  });
}

void FanOut::sort_out_large(Lane& lane) {
  constexpr int64_t kStepBytes = 2 << 20;
  Setup setup = setup_;
  setup.budget = std::max(setup_.budget - shared_bytes_, setup_.budget / 2);
  setup.stride *= shared_lanes_;
  FanOut next_level(setup, columns_);
  std::span rest(lane.runs);
  run_in_order(setup_.context.workers(), [&]() -> Work {
    setup_.context.check_stop();
    size_t count = 0;
    for (int64_t bytes = 0; count < rest.size() && bytes < kStepBytes; ++count) {
      const auto* ticket = std::get_if<Spill::Ticket>(&rest[count]);
      bytes += ticket != nullptr ? ticket->size : std::get<Rows>(rest[count]).bytes();
    }
    if (count == 0) return nullptr;
    return [&, items = std::exchange(rest, rest.subspan(count)).first(count)] {
      std::vector<Rows> runs;
      const std::vector<uint32_t> routes = unpack(items, runs);
      return next_level.deal(std::move(runs), routes);
    };
  });
  next_level.finish();
}

void FanOut::finish() {
  spills_.clear();
  try {
    for (uint32_t i = shared_lanes_; i < lanes_used_; ++i) encode_own(lanes_[i], true);
    for (Lane& lane : std::span(lanes_).first(shared_lanes_)) {
      setup_.context.check_stop();
      if (lane.runs.empty()) continue;
      if (lane.bytes + lane.routes * kColumnOverhead * static_cast<int64_t>(columns_) <=
          std::max(setup_.piece_bytes, setup_.budget / 6)) {
        sort_out_small(lane);
      } else {
        sort_out_large(lane);
      }
    }
    setup_.tasks.finish_all();
  } catch (...) {
    setup_.tasks.abandon();  // They refer to the lanes.
    throw;
  }
}

}  // namespace tablepub
