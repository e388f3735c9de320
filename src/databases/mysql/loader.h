#pragma once

#include "databases/mysql/catalogue.h"

namespace tablepub::mysql {

// In the connection's transaction.
std::unique_ptr<Stager> make_loader(Connection& connection, const Table& table, const Columns& columns,
                                    Context& context);

// For a table that only this job knows: through a connection of its own, which commits.
std::unique_ptr<Stager> make_private_loader(const std::string& location, const Table& table, const Columns& columns,
                                            Context& context);

}  // namespace tablepub::mysql
