#include "cli/help.h"

#include <fmt/format.h>

#include "cli/terminal.h"
#include "core/text.h"

namespace tablepub {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kHelpColumn = 32;

std::string indented(std::string_view lines) {
  return "  " + replace_all(lines.substr(0, lines.size() - 1), "\n", "\n  ") + '\n';
}

std::string usage_of(const Option& option) {
  return "--" + option.name + (option.is_flag() ? "" : " " + option.placeholder);
}

std::string help_lines(const Option& option) {
  std::string text;
  std::string line = "  " + usage_of(option);
  for (bool first = true; const std::string& word : split(option.help, ' ')) {
    if (line.size() + 1 + word.size() > kWidth || (std::exchange(first, false) && line.size() >= kHelpColumn - 1)) {
      text += std::exchange(line, {}) + '\n';
      first = false;
    }
    line = fmt::format("{:{}} {}", line, kHelpColumn - 1, word);
  }
  return text + line + '\n';
}

}  // namespace

std::string overview() {
  std::vector<std::vector<std::string>> lines;
  for (const Command& command : commands()) lines.push_back({command.name, command.summary});
  return fmt::format(
      "tablepub publishes tables: all or nothing, and without changing a value.\n\n"
      "Usage: tablepub COMMAND [OPTIONS]\n\nCommands:\n{}\nExamples:\n  tablepub preview orders.csv\n{}\n"
      "Exit status: 0 published; 1 failed and 130 interrupted, both with the destination as it was;\n"
      "2 wrong usage; 3 partly published (the message says what to run).\n\n"
      "`tablepub COMMAND --help` lists a command's options, and `tablepub --version` prints the version.\n",
      tabulate(lines, "  "), indented(commands()[0].examples));
}

std::string help_for(const Command& command) {
  std::string text =
      fmt::format("{}\n\nUsage: tablepub {} {}{}\n\nExamples:\n{}", command.summary, command.name, command.operands,
                  command.groups.empty() ? "" : " [OPTIONS]", indented(command.examples));
  for (const OptionGroup& group : command.groups) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Option& option : group.options) text += help_lines(option);
  }
  return text;
}

int run_reference(const Invocation& /*invocation*/) {
  std::string text =
      "# Options\n\nThe options of `tablepub publish`, as `tablepub reference` prints them. `preview` takes those "
      "from Database sources\n"
      "on. An option whose value ends in `...` can be given more than once.\n";
  for (const OptionGroup& group : commands()[0].groups) {
    text += fmt::format("\n## {}\n\n| Option | Meaning |\n|---|---|\n", group.title);
    for (const Option& option : group.options) {
      text += fmt::format("| `{}` | {} |\n", replace_all(usage_of(option), "|", "\\|"),
                          replace_all(option.help, "\\", "\\\\"));
    }
  }
  print_data(text);
  return 0;
}

}  // namespace tablepub
