#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/context.h"
#include "databases/duckdb/library.h"
#include "databases/session.h"

namespace tablepub::duckdb {

using Row = Session::Row;

// A connection for one thread at a time. Failures are errors that start with its name.
class Connection {
 public:
  // To a new DuckDB in memory, which files are attached to.
  Connection(std::string name, Context& context);
  // Another one to the same.
  Connection(const Connection& other);
  Connection& operator=(const Connection&) = delete;

  Handle handle() const { return connection_.handle; }
  std::vector<Row> query(const std::string& sql) const;
  int64_t execute(const std::string& sql) const;
  // Compiles each statement in turn, and hands it to `use` with whether it is the only one.
  void prepare(const std::string& sql, const std::function<void(Owned& statement, bool alone)>& use) const;
  // Throws the result's error, if it has one.
  void check(RawResult& result) const;
  [[noreturn]] void raise(std::string message) const;

 private:
  void connect();

  const Library& library_ = Library::get();
  std::string name_;
  Context& context_;
  std::shared_ptr<Owned> database_;
  Owned connection_{library_.disconnect};
  std::jthread watcher_;
};

}  // namespace tablepub::duckdb
