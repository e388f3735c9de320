#include "cli/commands.h"

#include "cli/completion.h"
#include "cli/connections_commands.h"
#include "cli/help.h"
#include "cli/jobs_commands.h"
#include "cli/preview_command.h"
#include "cli/publish_command.h"
#include "core/error.h"
#include "core/text.h"

namespace tablepub {
namespace {

const Option kJson = {"json", "", "Print the result as JSON.", nullptr};
const Option kQuiet = {"quiet", "", "Print no progress bar and no summary; notes and errors stay.", nullptr};

std::vector<OptionGroup> own(std::vector<Option> options) { return {{"Reporting", true, std::move(options)}}; }

std::vector<OptionGroup> with_job_options(bool preview, std::vector<Option> options) {
  std::vector<OptionGroup> groups = option_groups();
  std::erase_if(groups, [&](const OptionGroup& group) { return preview && !group.for_preview; });
  groups.push_back(own(std::move(options))[0]);
  return groups;
}

}  // namespace

int64_t Invocation::number(const std::string& option, int64_t otherwise) const {
  if (!own.contains(option)) return otherwise;
  const int64_t value = to_number<int64_t>(own.at(option)).value_or(-1);
  if (value < 0) wrong_usage("--{} takes a whole number, not {}.", option, in_quotes(own.at(option)));
  return value;
}

const std::vector<Command>& commands() {
  static const std::vector<Command> kCommands = {
      {"publish", "SOURCE...", "Write files or a query to a table, a file or a folder, all or nothing.",
       with_job_options(false, {kJson, kQuiet}),
       "tablepub publish orders.csv --to shop.db\n"
       "tablepub publish orders.csv --to shop.db --mode merge --key order_id\n"
       "tablepub publish 'in/*.csv' --to lake/orders/ --partition-by state --mode overwrite-partitions\n"
       "tablepub publish orders.csv --to 'out/[YYYY]/[MM]/{{state}}.parquet' --date-field ordered_at\n"
       "tablepub publish orders.csv --to postgresql://ada@host/shop --table sales.orders --mode append\n"
       "tablepub publish @shop --query 'select * from orders' --to orders.parquet\n"
       "tablepub publish orders.parquet --to - | head\n",
       run_publish},
      {"preview", "SOURCE...", "Show how a source would be read: dialect, names, types and first rows.",
       with_job_options(true, {kJson, {"rows", "N", "Show this many rows. The default is 10.", nullptr}}),
       "tablepub preview orders.csv\n"
       "tablepub preview orders.csv --json > schema.json\n",
       run_preview},
      {"jobs list", "", "List the latest jobs.",
       own({kJson, {"limit", "N", "Show this many jobs. The default is 20.", nullptr}}),
       "tablepub jobs list --limit 5\n", run_jobs_list},
      {"jobs show", "JOB", "Show a job. JOB is its id, a unique part of it, or `last`.", own({kJson}),
       "tablepub jobs show last\n", run_jobs_show},
      {"jobs log", "JOB", "Print a job's log.", {}, "tablepub jobs log last\n", run_jobs_log},
      {"jobs retry", "JOB", "Run a failed or interrupted job again. It lands exactly once.", own({kJson, kQuiet}),
       "tablepub jobs retry last\n", run_retry},
      {"jobs cancel",
       "JOB",
       "Stop a running job, leaving its destination as it was.",
       {},
       "tablepub jobs cancel last\n",
       run_jobs_cancel},
      {"connections add", "NAME URL", "Save a database or folder, to use as @NAME or @NAME/PATH.",
       own({{"staging-schema", "SCHEMA", "The --staging-schema of jobs that write there.", nullptr},
            {"ask-password", "", "Ask for the password, and keep it in a file that only you can read.", nullptr},
            {"replace", "", "Change a connection that has this name.", nullptr}}),
       "tablepub connections add shop postgresql://ada@host/shop --ask-password\n"
       "tablepub connections add crm 'mysql://ada@host/crm?password_env=CRM_PASSWORD'\n",
       run_connections_add},
      {"connections list", "", "List the saved connections, without their secrets.", own({kJson}),
       "tablepub connections list\n", run_connections_list},
      {"connections test",
       "NAME",
       "Connect, and say whether that worked.",
       {},
       "tablepub connections test shop\n",
       run_connections_test},
      {"connections remove",
       "NAME",
       "Forget a connection.",
       {},
       "tablepub connections remove shop\n",
       run_connections_remove},
      {"completion",
       "bash|zsh|fish",
       "Print a shell's completion script.",
       {},
       "source <(tablepub completion bash)\n"
       "tablepub completion fish > ~/.config/fish/completions/tablepub.fish\n",
       run_completion},
      {"reference", "", "Print every option of publish as Markdown.", {}, "tablepub reference\n", run_reference},
  };
  return kCommands;
}

}  // namespace tablepub
