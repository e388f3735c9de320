#pragma once

#include <mysql.h>

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/context.h"
#include "databases/catalogue.h"
#include "databases/session.h"
#include "drives/local/file.h"

namespace tablepub::mysql {

using Row = Session::Row;

std::string quote(std::string_view name);
std::string quote(const Table& table);
std::string literal(std::string_view text);

// An error that is neither about the data nor transient.
struct ServerError : Error {
  ServerError(const std::string& message, unsigned number) : Error(Kind::kFailed, message), code(number) {}

  unsigned code;
};

// A connection for one thread at a time. Failures are errors that start with its name.
class Connection {
 public:
  static constexpr const char* kMain = "main";
  static constexpr const char* kLoader = "loader";

  // One that tidies up is not interrupted when the job is cancelled.
  Connection(const std::string& location, Context& context, bool interruptible = true);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  MYSQL* handle() const { return handle_.get(); }
  bool is_mariadb() const { return mariadb_connection(handle()) != 0; }
  // The rows of the last statement.
  std::vector<Row> query(std::string_view sql);
  std::string value(const std::string& sql);
  // Returns the number of rows matched. A warning about the data is an error.
  int64_t execute(std::string_view sql);
  // The same for LOAD DATA LOCAL. The server gets `bytes`, whichever file it asks for.
  int64_t load(const std::string& sql, std::string_view bytes);
  // Returns false if the statement fails with this error.
  bool tolerate(unsigned code, const std::string& sql);
  // Ends the session that had this role in an earlier attempt at the job, and may not have noticed that its client is
  // gone.
  void end_session(const char* role);
  void take_over(const char* role);
  // Makes calls fail at once, so that closing does not read what is left of a result.
  void cut() const;

  [[noreturn]] void raise(unsigned code, const std::string& message) const;

 private:
  std::string name_;
  Context& context_;
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> handle_{nullptr, mysql_close};
  int64_t matched_ = 0;
  std::string_view to_load_;
  File socket_;
  std::jthread watcher_;
};

}  // namespace tablepub::mysql
