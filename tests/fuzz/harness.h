#pragma once

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/memory.h>

#include <cstdlib>
#include <deque>

#include "formats/format.h"
#include "formats/text/column_formatter.h"
#include "formats/text/inference.h"

namespace tablepub {

// Each fuzzer defines this. An Error is a fine answer to any input; any other exception is a fault.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// Reads the bytes as a job would, and checks that each batch is sound.
inline void read_as(const std::string& format, std::string_view bytes) {
  static const Job kJob{.threads = 1};
  static Progress progress;
  static Context context(kJob, Run::start_now(), progress);
  const InputFile file{"input", std::ssize(bytes), [buffer = arrow::Buffer::FromString(std::string(bytes))] {
                         return std::make_shared<arrow::io::BufferReader>(buffer);
                       }};
  const FormatChoice choice = format_named(format, "");
  const auto reader = choice.format->open(file, kJob.read, context, choice);
  Survey survey = reader->survey(1 << 10);
  if (!survey.complete) survey = reader->scan();
  std::vector<ColumnEvidence> evidence;
  for (const auto& field : survey.fields) evidence.push_back({.evidence = field.evidence, .region = survey.region});
  std::deque<CellRules> rules;
  FileRequest request{.batch_bytes = 512};
  for (const Inference& inferred : infer_types(evidence, kJob.read)) {
    const Survey::Field& field = survey.fields[rules.size()];
    const Type type = field.type ? field.type : inferred.has_values ? inferred.type : arrow::utf8();
    rules.emplace_back(field.name, type, Choice::kSource, true, false, inferred.reading, &kJob.read);
    request.items.push_back({rules.size() - 1, &rules.back()});
  }
  int batches = 0;
  run_in_order(context.workers(), reader->read(request, [&](Batch batch) -> Finish {
    if (++batches > 100) fail("that is enough.");
    batch.drop_rejected();
    for (const ColumnData& column : batch.rows.columns) {
      require(column->length == batch.rows.count && arrow::MakeArray(column)->Validate().ok());
      if (batch.rows.bytes() < 1 << 16) ColumnFormatter().format(*column, 0, std::min<int64_t>(column->length, 20));
    }
    return nullptr;
  }));
}

}  // namespace tablepub

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    tablepub::fuzz({data, size});
  } catch (const tablepub::Error&) {
    return 0;
  }
  return 0;
}
