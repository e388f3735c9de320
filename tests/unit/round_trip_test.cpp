// What is written reads back as the same values.
#include <parquet/api/writer.h>
#include <parquet/arrow/reader.h>

#include <deque>

#include "formats/format.h"
#include "formats/text/column_formatter.h"
#include "random_table.h"

namespace tablepub {
namespace {

std::string write(const FormatChoice& choice, const WriteOptions& options, const Columns& columns, const Rows& rows,
                  Random& random) {
  const auto encoder = choice.format->make_encoder(columns, options, choice);
  std::string bytes = encoder->head();
  std::vector<std::any> indexes;
  for (const Rows& part : random_runs(rows, random)) {
    const Piece piece = encoder->encode(random_runs(part, random));
    if (!indexes.empty()) bytes += encoder->between();
    bytes += std::string_view(*piece.bytes);
    indexes.push_back(piece.index);
  }
  return bytes + encoder->tail(indexes);
}

std::vector<Rows> read(const FormatChoice& choice, const std::string& bytes, const Columns& columns, char mark,
                       Random& random) {
  const Job job{
      .read = {.decimal = mark}, .memory = int64_t{1} << 30, .threads = 1 + static_cast<int>(random.below(5))};
  Progress progress;
  Context context(job, Run::start_now(), progress);
  const auto reader = choice.format->open(in_memory(bytes), job.read, context, choice);
  Survey survey = reader->survey(1 << 10);
  if (!survey.complete) survey = reader->scan();
  EXPECT_EQ(survey.fields.size(), columns.size());
  std::deque<CellRules> rules;
  FileRequest request{.batch_bytes = int64_t{1} << random.below(21)};
  for (size_t i = 0; i < columns.size(); ++i) {
    EXPECT_EQ(survey.fields[i].name, columns[i].name);
    // A sheet has numbers that Excel would round as text.
    const Choice chosen = choice.format->name == "xlsx" ? Choice::kTarget : Choice::kSource;
    rules.emplace_back(columns[i].name, columns[i].type, chosen, true, false, Reading{.mark = mark}, &job.read);
    request.items.push_back({i, &rules.back()});
    // Text must not even look like anything else.
    const Evidence& evidence = survey.fields[i].evidence;
    if (is_text(columns[i].type) && (choice.format->name == "csv" || choice.format->name == "json")) {
      EXPECT_EQ(evidence.with_point.count + evidence.booleans + evidence.null_words, 0);
    }
  }
  std::vector<Rows> runs;
  run_in_order(context.workers(), reader->read(request, [&](Batch batch) -> Finish {
    return [&, done = std::move(batch)] {
      EXPECT_TRUE(done.bad.empty()) << done.bad[0].place.describe() << ": " << done.bad[0].why;
      runs.push_back(done.rows);
    };
  }));
  return runs;
}

int64_t random_count(Random& random) {
  return 1 + static_cast<int64_t>(random.below(random.pick(std::array{5, 300, 5'000, 70'000})));
}

TEST(RoundTrip, Csv) {
  for_seeds(120, [](Random& random) {
    const auto [columns, rows] = random_table(random, random_count(random));
    const FormatChoice choice = format_named(random.pick(std::array{"csv", "csv", "tsv", "csv.zst"}), "");
    const WriteOptions options{.decimal = random.one_in(4) ? ',' : '.',
                               .encoding = random.one_in(8) ? "utf-16" : "",
                               .crlf = random.one_in(3)};
    const auto back = read(choice, write(choice, options, columns, rows, random), columns, options.decimal, random);
    ASSERT_TRUE(as_table(columns, back)->Equals(*as_table(columns, {&rows, 1})));
  });
}

class EachFormat : public testing::TestWithParam<const char*> {};

TEST_P(EachFormat, RoundTrip) {
  for_seeds(50, [](Random& random) {
    const auto [columns, rows] = random_table(random, random_count(random) / 8 + 1);
    const FormatChoice choice = format_named(GetParam(), "");
    const WriteOptions options{.json_array = random.one_in(2), .compression = random.pick(choice.format->codecs)};
    const auto back = read(choice, write(choice, options, columns, rows, random), columns, '.', random);
    ASSERT_TRUE(as_table(columns, back)->Equals(*as_table(columns, {&rows, 1})));
  });
}

INSTANTIATE_TEST_SUITE_P(Formats, EachFormat, testing::Values("json", "xml", "parquet", "orc", "avro", "xlsx"));

TEST(RoundTrip, ParquetThroughOurReaderAndArrows) {
  for_seeds(150, [](Random& random) {
    const auto [columns, rows] = random_table(random, random_count(random));
    const FormatChoice choice = format_named("parquet", "");
    const std::string bytes = write(choice, {}, columns, rows, random);
    const auto expected = as_table(columns, {&rows, 1});
    ASSERT_TRUE(as_table(columns, read(choice, bytes, columns, '.', random))->Equals(*expected));
    const auto theirs = unwrap(parquet::arrow::OpenFile(in_memory(bytes).open(), arrow::default_memory_pool()));
    ASSERT_TRUE(unwrap(theirs->ReadTable())->Equals(*expected));
  });
}

// Protobuf's and Thrift's writers repeat a field without the groups that a list has today.
TEST(Parquet, LegacyLists) {
  using namespace parquet::schema;
  const auto field = PrimitiveNode::Make("v", parquet::Repetition::REPEATED, parquet::Type::INT32);
  const auto out = unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = parquet::ParquetFileWriter::Open(
      out, std::static_pointer_cast<GroupNode>(GroupNode::Make("m", parquet::Repetition::REQUIRED, {field})));
  const std::array<int16_t, 4> defined = {1, 1, 0, 1};
  const std::array<int16_t, 4> repeated = {0, 1, 0, 0};
  static_cast<parquet::Int32Writer*>(writer->AppendRowGroup()->NextColumn())
      ->WriteBatch(4, defined.data(), repeated.data(), std::array{7, 8, 9}.data());
  writer->Close();
  Random random(1);
  const auto runs = read(format_named("parquet", ""), unwrap(out->Finish())->ToString(),
                         {{.name = "v", .type = arrow::list(arrow::int32())}}, '.', random);
  std::vector<std::string> lists;
  for (int64_t row = 0; row < runs.at(0).count; ++row)
    lists.push_back(value_text(*runs[0].columns[0], row).value_or("NULL"));
  EXPECT_EQ(lists, (std::vector<std::string>{"[7,8]", "[]", "[9]"}));
}

TEST(SplitRows, KeepsEachGroupsRowsInOrder) {
  for_seeds(100, [](Random& random) {
    const auto [columns, rows] = random_table(random, 1 + static_cast<int64_t>(random.below(600)));
    std::vector<std::vector<Rows>> expected(1 + random.below(40));
    std::vector<uint32_t> group_of;
    for (int64_t row = 0; row < rows.count; ++row)
      expected[group_of.emplace_back(random.below(expected.size()))].push_back(rows.slice(row, 1));
    const auto groups = split_rows(random_runs(rows, random), group_of, expected.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      ASSERT_EQ(groups[i].count, std::ssize(expected[i]));
      ASSERT_TRUE(expected[i].empty() || as_table(columns, {&groups[i], 1})->Equals(*as_table(columns, expected[i])));
    }
  });
}

}  // namespace
}  // namespace tablepub
