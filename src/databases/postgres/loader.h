#pragma once

#include "databases/postgres/catalogue.h"

namespace tablepub::postgres {

struct LoadPlaces {
  // With several, the rows arrive in any order.
  std::vector<const Connection*> connections;
  std::string location;  // For one more, which checks values that only the server understands.
};

// Rows that are `frozen` are there for every snapshot, but the table must have been made since the last savepoint.
std::unique_ptr<Stager> make_loader(const LoadPlaces& places, const Table& table, const Columns& columns, bool frozen,
                                    Context& context);

}  // namespace tablepub::postgres
