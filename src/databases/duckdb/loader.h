#pragma once

#include "core/target.h"
#include "databases/duckdb/connection.h"
#include "databases/value_checks.h"

namespace tablepub::duckdb {

struct LoadPlaces {
  const Connection& writer;
  // A transaction can write to one database only, so the view of the rows is made by another, in memory.
  const Connection& side;
  std::string side_database;
};

// `insert` is the statement up to its SELECT.
std::unique_ptr<Stager> make_loader(const LoadPlaces& places, const std::string& insert, std::vector<HeldColumn> held,
                                    Context& context);

}  // namespace tablepub::duckdb
