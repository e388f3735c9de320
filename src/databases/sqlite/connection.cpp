#include "databases/sqlite/connection.h"

#include <sqlite3.h>

#include <filesystem>

#include "core/text.h"
#include "databases/session.h"
#include "databases/sql_dialect.h"

namespace tablepub::sqlite {

std::string quote(std::string_view name) { return enclosed(name, '"'); }

Connection::Connection(const std::string& path, std::string name, bool create)
    : name_(std::move(name)), handle_(nullptr, sqlite3_close_v2) {
  // Keeping count of memory takes a lock in every allocation.
  static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  std::ignore = kConfigured;
  // An absolute path is never taken for a URI or for :memory:.
  const std::string file = path.empty() ? "" : std::filesystem::absolute(path).string();
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
  if (sqlite3_open_v2(file.c_str(), std::out_ptr(handle_), flags, nullptr) != SQLITE_OK) raise();
}

void Connection::raise() const {
  const int code = sqlite3_errcode(handle());
  const std::string message = sqlite3_errmsg(handle());
  if (code == SQLITE_INTERRUPT) throw Error(Error::Kind::kCancelled, "the job was cancelled.");
  if (code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG)
    throw ConstraintError(message, "", message.contains("UNIQUE"));
  fail("{}: {}", name_, message);
}

Statement Connection::prepare(const std::string& sql) const {
  Statement statement(nullptr, sqlite3_finalize);
  if (sqlite3_prepare_v2(handle(), sql.c_str(), -1, std::out_ptr(statement), nullptr) != SQLITE_OK) raise();
  return statement;
}

std::vector<Row> Connection::query(const std::string& sql, std::span<const std::string> parameters) const {
  const Statement statement = prepare(sql);
  for (int i = 0; const std::string& text : parameters) {
    if (sqlite3_bind_text64(statement.get(), ++i, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8) != SQLITE_OK)
      raise();
  }
  std::vector<Row> rows;
  for (int result = 0; (result = sqlite3_step(statement.get())) != SQLITE_DONE;) {
    if (result != SQLITE_ROW) raise();
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), i));
      row.emplace_back(text == nullptr ? "" : text);
    }
  }
  return rows;
}

std::string Connection::value(const std::string& sql, std::span<const std::string> parameters) const {
  const auto rows = query(sql, parameters);
  return rows.empty() ? "" : rows[0][0];
}

void Connection::run_script(const std::string& sql) const {
  if (sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) raise();
}

}  // namespace tablepub::sqlite
