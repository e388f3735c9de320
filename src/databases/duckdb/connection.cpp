#include "databases/duckdb/connection.h"

#include "core/text.h"
#include "databases/stop_watcher.h"

namespace tablepub::duckdb {

Connection::Connection(std::string name, Context& context)
    : name_(std::move(name)), context_(context), database_(std::make_shared<Owned>(library_.close)) {
  if (library_.open(nullptr, &database_->handle) != 0) fail("cannot start DuckDB.");
  connect();
}

Connection::Connection(const Connection& other)
    : name_(other.name_), context_(other.context_), database_(other.database_) {
  connect();
}

void Connection::connect() {
  if (library_.connect(database_->handle, &connection_.handle) != 0) fail("cannot start DuckDB.");
  watcher_ = watch_for_stop(context_.progress(), [this] { library_.interrupt(handle()); });
}

void Connection::raise(std::string message) const {
  if (!context_.progress().committing) context_.check_stop();
  message = message.substr(0, message.find('\n'));
  if (message.ends_with('.')) message.pop_back();
  if (message.starts_with("Conversion Error")) throw ConstraintError("a value is not valid for its type", message);
  if (constexpr std::string_view kStart = "Constraint Error: "; message.starts_with(kStart)) {
    message.erase(0, kStart.size());
    const bool duplicate = ascii_lower(message).contains("duplicate key");
    if (!duplicate && !message.contains("foreign key")) throw ConstraintError(message);
    throw ConstraintError(duplicate ? "it breaks a primary key or unique constraint" : "it breaks a foreign key",
                          message, duplicate);
  }
  fail("{}: {}.{}", name_, message,
       message.starts_with("Out of Memory")
           ? " DuckDB keeps changed rows, indexes and a block of each column in memory. Raise --memory."
           : "");
}

void Connection::check(RawResult& result) const {
  if (const char* error = library_.result_error(&result)) raise(error);
}

int64_t Connection::execute(const std::string& sql) const {
  if (!context_.progress().committing) context_.check_stop();
  OwnedResult result;
  library_.query(handle(), sql.c_str(), &result);
  check(result);
  return static_cast<int64_t>(library_.rows_changed(&result));
}

std::vector<Row> Connection::query(const std::string& sql) const {
  OwnedResult result;
  library_.query(handle(), sql.c_str(), &result);
  check(result);
  std::vector<Row> rows(library_.row_count(&result));
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t column = 0; column < library_.column_count(&result); ++column) {
      const std::unique_ptr<char, void (*)(void*)> text(library_.value_varchar(&result, column, row), library_.free);
      rows[row].emplace_back(text ? text.get() : "");
    }
  }
  return rows;
}

void Connection::prepare(const std::string& sql, const std::function<void(Owned&, bool)>& use) const {
  Owned statements(library_.destroy_extracted);
  const uint64_t count = library_.extract_statements(handle(), sql.c_str(), &statements.handle);
  if (const char* error = library_.extract_statements_error(statements.handle)) raise(error);
  for (uint64_t i = 0; i < count; ++i) {
    Owned statement(library_.destroy_prepare);
    if (library_.prepare_extracted_statement(handle(), statements.handle, i, &statement.handle) != 0)
      raise(library_.prepare_error(statement.handle));
    use(statement, count == 1);
  }
}

}  // namespace tablepub::duckdb
