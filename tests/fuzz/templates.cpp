// The first line is a path template, and the others are values for it. No value may lead out of its place.
#include <algorithm>

#include "core/text.h"
#include "core/text_builder.h"
#include "formats/text/encoding.h"
#include "harness.h"
#include "sinks/files/router.h"

void tablepub::fuzz(std::string_view input) {
  static const Job kJob{.threads = 1};
  static Progress progress;
  static Context context(kJob, Run::start_now(), progress);
  const std::vector<std::string> lines = split(input, '\n');
  if (lines.size() < 2 || lines[0].empty() || valid_utf8_prefix(input) < input.size()) return;
  const PathTemplate path(lines[0], context);
  const Plan plan{.columns = {{.name = "a", .type = arrow::utf8()}, {.name = "b", .type = arrow::utf8()}}};
  Router router(path, plan, context);
  if (router.is_constant()) return;
  Batch batch;
  batch.rows.count = std::ssize(lines);
  batch.origins.add(0, 1);
  for (const bool backwards : {false, true}) {
    TextBuilder values;
    for (size_t i = 0; i < lines.size(); ++i) values.add(lines[backwards ? lines.size() - 1 - i : i]);
    batch.rows.columns.push_back(values.finish());
  }
  const auto count = [](const std::string& text, std::string_view part) {
    return std::ranges::count(split(text, '/'), part);
  };
  for (const uint32_t route : router.route(batch)) {
    const std::string made = path.root + router.at(route).path;
    require(std::ranges::count(made, '/') <= std::ranges::count(lines[0], '/') &&
            count(made, "..") <= count(lines[0], ".."));
  }
}
