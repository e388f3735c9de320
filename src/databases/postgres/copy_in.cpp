#include "databases/postgres/copy_in.h"

#include <algorithm>

#include "core/text.h"

namespace tablepub::postgres {
namespace {

using namespace std::string_view_literals;

// libpq tells of an error only at a statement's end, and origins are kept until then.
constexpr size_t kBytesInStatement = 64 << 20;
// The server copies each message whole, so one should fit its cache.
constexpr size_t kBytesInMessage = 64 << 10;

}  // namespace

CopyIn::CopyIn(const Connection& connection, std::string statement, std::string table, bool binary)
    : connection_(connection), statement_(std::move(statement)), table_(std::move(table)), binary_(binary) {}

CopyIn::~CopyIn() {
  if (batches_.empty() || PQputCopyEnd(connection_.handle(), "tablepub has stopped") != 1) return;
  for (int replies = 0; replies < 2; ++replies) PQclear(PQgetResult(connection_.handle()));
}

void CopyIn::put(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kBytesInMessage) {
    const std::string_view part = bytes.substr(at, kBytesInMessage);
    if (PQputCopyData(connection_.handle(), part.data(), static_cast<int>(part.size())) != 1)
      connection_.raise(connection_.last_reply().get());
  }
}

void CopyIn::send(std::string_view bytes, int64_t rows, Origins origins) {
  if (rows == 0) return;
  const bool starts = batches_.empty();
  if (starts) connection_.run(statement_);
  batches_.emplace_back(std::exchange(rows_sent_, rows_sent_ + rows), std::move(origins));
  if (starts && binary_) put("PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0"sv);
  put(bytes);
  bytes_sent_ += bytes.size();
  if (bytes_sent_ >= kBytesInStatement) finish();
}

int64_t CopyIn::finish() {
  if (batches_.empty()) return rows_taken_;
  if (binary_) put("\xFF\xFF");
  PQputCopyEnd(connection_.handle(), nullptr);
  const Reply reply = connection_.last_reply();
  const Place place = place_of(reply.get());
  batches_.clear();
  rows_sent_ = 0;
  bytes_sent_ = 0;
  try {
    if (PQresultStatus(reply.get()) != PGRES_COMMAND_OK) connection_.raise(reply.get());
  } catch (const ConstraintError& error) {
    throw error.at(place);
  }
  return rows_taken_ += std::stoll(PQcmdTuples(reply.get()));
}

// The context has "COPY orders, line 7, column price", in the server's language.
Place CopyIn::place_of(const PGresult* error) const {
  const std::string context = field_of(error, PG_DIAG_CONTEXT);
  const size_t name = context.find(table_, context.find("COPY"));
  const size_t number = name == std::string::npos ? name : context.find_first_of("0123456789", name + table_.size());
  const int64_t line = number == std::string::npos ? 0 : std::strtoll(&context[number], nullptr, 10);
  if (line < 1 || line > rows_sent_) return {.file = batches_[0].second.file()};
  const auto& [before, origins] =
      *std::prev(std::ranges::lower_bound(batches_, line, {}, [](const auto& batch) { return batch.first; }));
  Place place = origins.place(line - before - 1);
  if (const size_t column = context.find(", column ", number); column != std::string::npos)
    place.column = context.substr(column + 9, context.find_first_of(":\n", column) - column - 9);
  return place;
}

}  // namespace tablepub::postgres
