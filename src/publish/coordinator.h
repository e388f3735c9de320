#pragma once

#include <functional>

#include "core/context.h"
#include "publish/report.h"

namespace tablepub {

// Takes a job through lock, recovery, pre-SQL, plan, staging, checks, post-SQL and commit, filling in the report.
// `record` is called after the commit, and says whether the ledger now knows of it.
void coordinate(Context& context, Report& report, const std::string& default_rejects_file,
                const std::function<bool()>& record);

}  // namespace tablepub
