#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/job.h"

namespace tablepub {

// An option's one declaration. Flags, help, completion and the reference page are made from these.
struct Option {
  struct Value;

  std::string name;
  std::string placeholder;  // Empty for a flag; `a|b` lists the only choices; a final `...` lets it repeat.
  std::string help;
  void (*apply)(Job&, const Value&);

  bool is_flag() const { return placeholder.empty(); }
  bool repeats() const { return placeholder.ends_with("..."); }
  std::vector<std::string> choices() const;
};

struct OptionGroup {
  std::string title;
  bool for_preview;
  std::vector<Option> options;
};

const std::vector<OptionGroup>& option_groups();

bool is_reading_option(const std::string& name);
std::string mode_name(Mode mode);

// Checks a request and types its values. Mistakes are wrong usage.
Job make_job(const Request& as_given);

}  // namespace tablepub
