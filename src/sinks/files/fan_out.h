#pragma once

#include <atomic>
#include <mutex>
#include <variant>
#include <vector>

#include "core/context.h"
#include "drives/local/spill.h"
#include "sinks/files/file_writer.h"

namespace tablepub {

// Gathers each route's rows into pieces of a good size, in bounded memory, for any number of routes.
//
// A route with a fair share of the rows gets a lane of its own, which is encoded whenever it fills. The others
// share a few lanes, which spill to disk and are sorted out at the end: so each of them is still written in large
// pieces, and a batch is never cut into more parts than there are lanes.
class FanOut {
 public:
  struct Setup {
    Context& context;
    FileWriter& writer;
    OrderedTasks& tasks;
    int64_t piece_bytes;
    int64_t budget;       // For waiting rows.
    int64_t group_rows;   // If not 0, pieces have a multiple of this.
    uint32_t stride = 1;  // Each level of sorting out looks at another digit of the route's number.
  };

  FanOut(const Setup& setup, size_t columns);

  // Runs on a worker. `routes` has an entry for each row, or none if all take route 0.
  Finish deal(std::vector<Rows> runs, std::span<const uint32_t> routes);
  // Hands all that is left to the tasks, and waits for them.
  void finish();

 private:
  struct Lane {
    std::vector<std::variant<Rows, Spill::Ticket>> runs;  // In a shared lane, a last column holds the route.
    int64_t bytes = 0;
    int64_t rows = 0;  // Waiting in a lane of its own.
    uint32_t route = 0;
    int64_t rows_encoded = 0;
    int64_t routes = 0;
  };
  struct Parcel {
    uint32_t lane;
    int64_t bytes;
    std::variant<Rows, Spill::Ticket> rows;
  };

  std::vector<uint32_t> lanes_for(std::span<const uint32_t> routes);
  void assign_lanes(std::span<const uint32_t> routes);
  Parcel pack(uint32_t lane, Rows rows);
  void accept(std::vector<Parcel> parcels);
  void encode_own(Lane& lane, bool last);
  void sort_out_small(Lane& lane);
  void sort_out_large(Lane& lane);
  // Takes some runs of a shared lane, and returns their routes.
  static std::vector<uint32_t> unpack(std::span<std::variant<Rows, Spill::Ticket>> items, std::vector<Rows>& runs);

  Setup setup_;
  size_t columns_;
  uint32_t shared_lanes_;  // They come first.
  std::vector<Lane> lanes_;
  std::vector<std::shared_ptr<Spill>> spills_;  // A few lanes share each.
  int64_t own_bytes_ = 0;
  std::atomic<int64_t> shared_bytes_ = 0;  // In memory.
  std::mutex mutex_;
  std::vector<uint16_t> lane_of_route_;
  uint32_t lanes_used_;
};

}  // namespace tablepub
