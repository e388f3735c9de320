#pragma once

#include <memory>

#include "core/source.h"
#include "databases/database.h"

namespace tablepub {

// The job's source, whatever it is. If it is the database that the job writes to, the rows are read in that
// transaction, where they have the effects of --pre-sql and wait for none of its locks. A `sample` may lack later rows.
std::unique_ptr<Source> open_source(Context& context, Database* target, bool sample = false);

}  // namespace tablepub
