#pragma once

#include <string>
#include <vector>

#include "core/input_file.h"
#include "core/job.h"

namespace tablepub {

struct XmlLayout {
  std::vector<std::string> path;  // The elements from the root to a record, without prefixes. Empty if there are none.
  bool counts_lines = true;       // Else records share lines, and are told by their numbers.
  std::optional<WriteOptions> style;
};

// The records are the outermost repeated elements that have children or attributes, unless --record-path says.
XmlLayout find_xml_layout(const InputFile& file, const ReadOptions& options);

}  // namespace tablepub
