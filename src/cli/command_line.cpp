#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/help.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "core/url.h"
#include "publish/report.h"

namespace tablepub {
namespace {

bool has_subcommands(const std::string& word) {
  return std::ranges::any_of(commands(), [&](const Command& command) { return command.name.starts_with(word + ' '); });
}

// Takes the command's words off the arguments.
const Command& take_command(std::vector<std::string>& arguments) {
  const bool is_family = has_subcommands(arguments[0]);
  if (is_family && (arguments.size() == 1 || arguments[1].starts_with('-')))
    arguments.insert(arguments.begin() + 1, "list");
  const int words = is_family ? 2 : 1;
  const std::string name = join(std::span(arguments).first(words), " ");
  std::vector<std::string> known;
  for (const Command& command : commands()) {
    if (command.name == name) {
      arguments.erase(arguments.begin(), arguments.begin() + words);
      return command;
    }
    known.push_back(is_family ? command.name : split(command.name, ' ')[0]);
  }
  wrong_usage("unknown command {}.{} `tablepub --help` lists the commands.", in_quotes(without_secrets(name)),
              did_you_mean(name, known));
}

Invocation parse(const Command& command, const std::vector<std::string>& arguments) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<std::string> known;
  std::vector<std::pair<const Option*, const CLI::Option*>> flags;
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      const std::string& name = known.emplace_back("--" + option.name);
      flags.emplace_back(&option, option.is_flag() ? app.add_flag(name)->disable_flag_override()
                                                   : app.add_option(name)->expected(1)->take_all());
    }
  }
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    wrong_usage("{}. See `tablepub {} --help`.", error.what(), command.name);
  }

  Invocation invocation;
  bool only_operands = false;
  for (const std::string& word : app.remaining()) {
    if (word == "--" && !std::exchange(only_operands, true)) continue;
    if (word.size() > 1 && word[0] == '-' && !only_operands) {
      const std::string name = word.substr(0, word.find('='));
      wrong_usage("{} has no option {}.{} See `tablepub {} --help`.", command.name, printable(name),
                  did_you_mean(name, known), command.name);
    }
    invocation.request.sources.push_back(word);
  }
  for (const auto& [option, flag] : flags) {
    if (flag->count() == 0) continue;
    if (option->apply == nullptr) {
      invocation.own[option->name] = flag->results().back();
    } else {
      invocation.request.options[option->name] = option->is_flag() ? std::vector<std::string>() : flag->results();
    }
  }
  const size_t operands = command.operands.empty() ? 0 : split(command.operands, ' ').size();
  if (!command.operands.ends_with("...") && invocation.request.sources.size() != operands) {
    wrong_usage("the form is: tablepub {} {}", command.name, command.operands);
  }
  return invocation;
}

int dispatch(std::vector<std::string> arguments) {
  if (arguments.empty()) {
    print_message(overview());
    return 2;
  }
  if (arguments[0] == "--version" || arguments[0] == "-V") {
    print_data("tablepub " TABLEPUB_VERSION "\n");
    return 0;
  }
  if (arguments[0] == "help") arguments[0] = "--help";
  if (std::erase(arguments, "--help") + std::erase(arguments, "-h") > 0) {
    print_data(arguments.empty() || (arguments.size() == 1 && has_subcommands(arguments[0]))
                   ? overview()
                   : help_for(take_command(arguments)));
    return 0;
  }
  const Command& command = take_command(arguments);
  return command.run(parse(command, arguments));
}

}  // namespace

int run_command_line(std::vector<std::string> arguments) {
  const bool json = std::ranges::contains(arguments, "--json");
  try {
    return dispatch(std::move(arguments));
  } catch (const std::exception& error) {
    Report report;
    report.set_error(error);
    print_message(fmt::format("error: {}\n", report.error));
    if (json) std::fputs((to_text(report.to_json()) + '\n').c_str(), stdout);
    return report.exit_status();
  }
}

}  // namespace tablepub
