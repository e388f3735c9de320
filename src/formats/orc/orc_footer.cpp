#include "formats/orc/orc_footer.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <vector>

#include "core/error.h"

namespace tablepub {
namespace {

// The numbers of the fields in orc_proto.proto.
constexpr int kTailPostscript = 1;
constexpr int kTailFooter = 2;
constexpr int kPostscriptFooterLength = 1;
constexpr int kPostscriptCompression = 2;
constexpr int kPostscriptBlockSize = 3;
constexpr int kPostscriptMetadataLength = 5;
constexpr int kFooterContentLength = 2;
constexpr int kFooterStripes = 3;
constexpr int kFooterRows = 6;
constexpr int kFooterStatistics = 7;
constexpr int kFooterWriter = 9;
constexpr int kFooterCalendar = 11;
constexpr int kStripeOffset = 1;
constexpr int kStripeIndexLength = 2;
constexpr int kStripeDataLength = 3;
constexpr int kStripeFooterLength = 4;
constexpr int kStatisticsValues = 1;
constexpr int kStatisticsHasNull = 10;
constexpr uint64_t kJulianCalendar = 1;
constexpr uint64_t kGregorianCalendar = 2;

// The library does not export its messages' classes.
class Message {
 public:
  explicit Message(std::string_view bytes = {}) {
    if (!fields_.ParseFromString(bytes)) fail("an ORC footer is not valid.");
  }

  uint64_t number(int field) const {
    for (int i = 0; i < fields_.field_count(); ++i) {
      const auto& own = fields_.field(i);
      if (own.number() == field && own.type() == google::protobuf::UnknownField::TYPE_VARINT) return own.varint();
    }
    return 0;
  }

  std::vector<std::string_view> parts(int field) const {
    std::vector<std::string_view> found;
    for (int i = 0; i < fields_.field_count(); ++i) {
      if (fields_.field(i).number() == field) found.push_back(fields_.field(i).length_delimited());
    }
    return found;
  }

  void remove(int field) { fields_.DeleteByNumber(field); }
  void set(int field, uint64_t value) {
    remove(field);
    fields_.AddVarint(field, value);
  }
  void add(int field, const Message& part) { fields_.AddLengthDelimited(field, std::string_view(part.bytes())); }

  std::string bytes() const {
    std::string out;
    if (!fields_.SerializeToString(&out)) fail("an ORC footer would be too large.");
    return out;
  }

 private:
  google::protobuf::UnknownFieldSet fields_;
};

// A compressed stream may hold blocks as they are.
std::string as_stream(std::string_view bytes, size_t block_size) {
  std::string stream;
  for (size_t at = 0; at < bytes.size(); at += block_size) {
    const std::string_view block = bytes.substr(at, block_size);
    for (int shift = 0; shift < 24; shift += 8) stream += static_cast<char>((block.size() * 2 + 1) >> shift);
    stream += block;
  }
  return stream;
}

}  // namespace

std::string orc_tail(std::span<const OrcPart* const> parts) {
  const Message first(parts[0]->tail);
  Message footer(first.parts(kTailFooter)[0]);
  footer.remove(kFooterStripes);
  std::vector<std::pair<uint64_t, bool>> counts(footer.parts(kFooterStatistics).size());
  std::string statistics;
  uint64_t offset = kOrcMagic.size();
  uint64_t rows = 0;
  for (const OrcPart* part : parts) {
    const Message own(Message(part->tail).parts(kTailFooter)[0]);
    for (const std::string_view bytes : own.parts(kFooterStripes)) {
      Message stripe(bytes);
      stripe.set(kStripeOffset, offset);
      offset +=
          stripe.number(kStripeIndexLength) + stripe.number(kStripeDataLength) + stripe.number(kStripeFooterLength);
      footer.add(kFooterStripes, stripe);
    }
    for (size_t column = 0; const std::string_view bytes : own.parts(kFooterStatistics)) {
      const Message facts(bytes);
      counts[column].first += facts.number(kStatisticsValues);
      counts[column++].second |= facts.number(kStatisticsHasNull) != 0;
    }
    rows += own.number(kFooterRows);
    statistics += part->statistics;
  }
  if (parts.size() > 1) {
    // Each stripe keeps its least and greatest values, and those are what readers skip by.
    footer.remove(kFooterStatistics);
    for (const auto& [values, has_null] : counts) {
      Message facts;
      facts.set(kStatisticsValues, values);
      facts.set(kStatisticsHasNull, has_null ? 1 : 0);
      footer.add(kFooterStatistics, facts);
    }
  }
  footer.set(kFooterContentLength, offset);
  footer.set(kFooterRows, rows);
  footer.set(kFooterCalendar, kGregorianCalendar);

  Message postscript(first.parts(kTailPostscript)[0]);
  const std::string stream = postscript.number(kPostscriptCompression) == 0
                                 ? footer.bytes()
                                 : as_stream(footer.bytes(), postscript.number(kPostscriptBlockSize));
  // Java's reader looks for the magic at the very end, so the fields must keep their order.
  Message lengths;
  lengths.set(kPostscriptFooterLength, stream.size());
  lengths.set(kPostscriptMetadataLength, statistics.size());
  postscript.remove(kPostscriptFooterLength);
  postscript.remove(kPostscriptMetadataLength);
  const std::string last = lengths.bytes() + postscript.bytes();
  return statistics + stream + last + static_cast<char>(last.size());
}

bool has_julian_dates(const orc::Reader& reader) {
  const Message footer(Message(reader.getSerializedFileTail()).parts(kTailFooter).at(0));
  const uint64_t calendar = footer.number(kFooterCalendar);
  return calendar == kJulianCalendar || (calendar == 0 && footer.number(kFooterWriter) == orc::ORC_JAVA_WRITER);
}

}  // namespace tablepub
