#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/context.h"
#include "databases/session.h"

namespace tablepub::postgres {

using Row = Session::Row;
using Reply = std::unique_ptr<PGresult, void (*)(PGresult*)>;

std::string quote(std::string_view name);
std::string literal(std::string_view text);

// A connection for one thread at a time. Failures are errors that start with its name.
class Connection {
 public:
  // One that tidies up is not interrupted when the job is cancelled.
  Connection(const std::string& location, Context& context, bool interruptible = true);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  PGconn* handle() const { return handle_.get(); }
  Reply run(const std::string& sql) const { return checked(PQexec(handle(), sql.c_str())); }
  int64_t execute(const std::string& sql) const;
  std::vector<Row> query(const std::string& sql) const;
  std::string value(const std::string& sql) const;
  bool holds(const std::string& condition) const { return value("SELECT " + condition) == "t"; }
  // The reply that ends a COPY, whatever it says.
  Reply last_reply() const;

  // Takes the result over, and throws its error if it has one.
  Reply checked(PGresult* result) const;
  [[noreturn]] void raise(const PGresult* result) const;

 private:
  std::string name_;
  Context& context_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> handle_{nullptr, PQfinish};
  std::jthread watcher_;
};

std::string field_of(const PGresult* result, char field);

}  // namespace tablepub::postgres
