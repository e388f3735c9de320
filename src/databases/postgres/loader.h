#pragma once

#include "databases/postgres/catalogue.h"

namespace tablepub::postgres {

// `location` is for a second connection, which checks values that only the server understands.
// Rows that are `frozen` are there for every snapshot, but the table must have been made since the last savepoint.
std::unique_ptr<Stager> make_loader(const Connection& connection, const std::string& location, const Table& table,
                                    const Columns& columns, bool frozen, Context& context);

}  // namespace tablepub::postgres
