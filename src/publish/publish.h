#pragma once

#include "core/context.h"
#include "publish/report.h"

namespace tablepub {

// Runs a job and keeps it in the ledger. Every front end comes through here. It throws nothing.
Report publish(const Request& request, Progress& progress);

// Runs a job of the ledger again under its own id, from its own working directory, which it makes the current one.
Report retry(const std::string& id, Progress& progress);

}  // namespace tablepub
