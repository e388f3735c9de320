#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace tablepub::sqlite {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
using Row = std::vector<std::string>;

std::string quote(std::string_view name);

// A connection for one thread at a time. Failures are errors that start with its name.
class Connection {
 public:
  // An empty path gives a private, temporary database.
  Connection(const std::string& path, std::string name, bool create);

  sqlite3* handle() const { return handle_.get(); }
  Statement prepare(const std::string& sql) const;
  // Parameters and results are text; NULL comes back empty.
  std::vector<Row> query(const std::string& sql, std::span<const std::string> parameters = {}) const;
  std::string value(const std::string& sql, std::span<const std::string> parameters = {}) const;
  void run_script(const std::string& sql) const;
  // Throws the last error.
  [[noreturn]] void raise() const;

 private:
  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace tablepub::sqlite
