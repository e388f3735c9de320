#pragma once

#include <functional>
#include <memory>

#include "core/target.h"
#include "databases/sqlite/connection.h"

namespace tablepub::sqlite {

// `insert` is the statement up to the table's name. `on_batch` is called on a worker for each batch.
std::unique_ptr<Stager> make_loader(const Connection& connection, const std::string& insert, const std::string& table,
                                    const Columns& columns, std::function<void()> on_batch);

}  // namespace tablepub::sqlite
