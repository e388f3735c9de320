#pragma once

#include "cli/commands.h"

namespace tablepub {

int run_jobs_list(const Invocation& invocation);
int run_jobs_show(const Invocation& invocation);
int run_jobs_log(const Invocation& invocation);
int run_jobs_cancel(const Invocation& invocation);

}  // namespace tablepub
