#pragma once

#include "databases/database.h"

namespace tablepub {

std::unique_ptr<Database> open_postgres(const std::string& location, Context& context);

}  // namespace tablepub
