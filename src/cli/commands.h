#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/options.h"

namespace tablepub {

// A command line, taken apart.
struct Invocation {
  Request request;                         // Its `sources` are the command's operands.
  std::map<std::string, std::string> own;  // Options of the command itself, such as --json.

  bool json() const { return own.contains("json"); }
  int64_t number(const std::string& option, int64_t otherwise) const;
};

// A command's one declaration. Parsing, help, completion and the reference page are made from these.
struct Command {
  std::string name;  // One word, or two, as in `jobs list`.
  std::string operands;
  std::string summary;
  std::vector<OptionGroup> groups;
  std::string examples;
  int (*run)(const Invocation&);
};

const std::vector<Command>& commands();

}  // namespace tablepub
