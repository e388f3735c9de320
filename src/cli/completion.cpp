#include "cli/completion.h"

#include <algorithm>

#include "cli/terminal.h"
#include "core/error.h"
#include "core/text.h"

namespace tablepub {
namespace {

// The commands' first words, or the second words that follow `first`.
std::string words_after(const std::string& first) {
  std::vector<std::string> found;
  for (const Command& command : commands()) {
    const auto words = split(command.name, ' ');
    const std::string word = first.empty() ? words[0] : words[0] == first && words.size() > 1 ? words[1] : "";
    if (!word.empty() && !std::ranges::contains(found, word)) found.push_back(word);
  }
  return join(found, " ");
}

std::string bash_script() {
  std::string flags;
  std::string choices;
  for (const Command& command : commands()) {
    std::vector<std::string> names = {"--help"};
    for (const OptionGroup& group : command.groups) {
      for (const Option& option : group.options) {
        names.push_back("--" + option.name);
        const std::string line = fmt::format("    --{}) words=\"{}\" ;;\n", option.name, join(option.choices(), " "));
        if (!option.choices().empty() && !choices.contains(line)) choices += line;
      }
    }
    flags += fmt::format("      \"{}\"*) words=\"{}\" ;;\n", command.name, join(names, " "));
  }
  return fmt::format(R"script(_tablepub() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=""
  case ${{COMP_WORDS[COMP_CWORD-1]}} in
{}    jobs) words="{}" ;;
    connections) words="{}" ;;
    completion) words="bash zsh fish" ;;
  esac
  if ((COMP_CWORD == 1)); then
    words="{} --help --version"
  elif [[ $word == -* ]]; then
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[2]}}" in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _tablepub tablepub
)script",
                     choices, words_after("jobs"), words_after("connections"), words_after(""), flags);
}

std::string fish_script() {
  std::string script = fmt::format(
      "complete -c tablepub -f -n __fish_use_subcommand -a '{}'\n"
      "complete -c tablepub -f -n '__fish_seen_subcommand_from jobs' -a '{}'\n"
      "complete -c tablepub -f -n '__fish_seen_subcommand_from connections' -a '{}'\n"
      "complete -c tablepub -f -n '__fish_seen_subcommand_from completion' -a 'bash zsh fish'\n",
      words_after(""), words_after("jobs"), words_after("connections"));
  for (const Command& command : commands()) {
    for (const OptionGroup& group : command.groups) {
      for (const Option& option : group.options) {
        const std::string value = option.is_flag()           ? ""
                                  : option.choices().empty() ? " -r"
                                                             : fmt::format(" -x -a '{}'", join(option.choices(), " "));
        script += fmt::format("complete -c tablepub -n '__fish_seen_subcommand_from {}' -l {}{} -d '{}'\n",
                              split(command.name, ' ').back(), option.name, value,
                              replace_all(replace_all(option.help, "\\", "\\\\"), "'", "\\'"));
      }
    }
  }
  return script;
}

}  // namespace

int run_completion(const Invocation& invocation) {
  const std::string& shell = invocation.request.sources[0];
  if (shell != "bash" && shell != "zsh" && shell != "fish")
    wrong_usage("completion is for bash, zsh or fish, not {}.", in_quotes(shell));
  if (shell == "zsh")
    print_data(
        "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\nautoload -Uz bashcompinit && "
        "bashcompinit\n");
  print_data(shell == "fish" ? fish_script() : bash_script());
  return 0;
}

}  // namespace tablepub
