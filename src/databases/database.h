#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/target.h"

namespace tablepub {

// The database refused a statement because of the data: a key, a check, a trigger.
struct ConstraintError : Error {
  explicit ConstraintError(const std::string& message) : Error(Kind::kFailed, message) {}
};

// Why a row was refused, with a remedy if there is a likely one.
inline std::string refusal(const ConstraintError& error) {
  const bool duplicate = std::string_view(error.what()).contains("UNIQUE");
  return fmt::format("the table refuses this row: {}.{}", error.what(),
                     duplicate ? " Remove the duplicate, or use --mode merge with that --key." : "");
}

// One connection, with its dialect and bulk path. All of a job happens in one transaction.
class Database {
 public:
  using Row = std::vector<std::string>;
  // What is wrong and with which value, and how many times.
  using Faults = std::map<std::pair<std::string, std::string>, int64_t>;

  virtual ~Database() = default;

  // Without secrets.
  virtual std::string name() const = 0;
  virtual size_t max_columns() const = 0;

  // Waits for the write lock. Dropping the connection rolls back.
  virtual void begin() = 0;
  virtual void commit() = 0;
  virtual void forget_commit() {}
  // One statement of ours. Returns the number of rows that it changed.
  virtual int64_t execute(const std::string& sql, std::span<const std::string> parameters = {}) = 0;
  virtual std::vector<Row> query(const std::string& sql, std::span<const std::string> parameters = {}) = 0;
  // Statements of the user's, which may not end the transaction.
  virtual void run_script(const std::string& sql) = 0;

  virtual std::string quote(std::string_view name) const = 0;
  // The column's definition in CREATE TABLE or ADD COLUMN, for a new table or one that exists.
  virtual std::string define(const Column& column, const std::string& table) = 0;
  // The definition in a staging table of a column that `table` has.
  virtual std::string define_staged(const Column& column, const std::string& table) = 0;
  // An expression for a stored value as tablepub would spell it, for types that others may spell differently.
  virtual std::string respell(const std::string& value, const Type& type) const = 0;
  // What goes between INSERT or UPDATE and the rest, so that a conflict is an error whatever the table declares.
  virtual std::string on_conflict(const std::string& table) = 0;

  virtual TargetState describe(const std::string& table) = 0;
  // The keys, indexes and triggers that go when the table is dropped.
  virtual std::vector<std::string> attachments(const std::string& table) = 0;
  // What is wrong with the views, triggers and foreign keys that involve the table. The job must add nothing to it.
  virtual Faults faults_around(const std::string& table, bool rows_go, bool table_goes) = 0;
  // Returns the statements that it ran.
  virtual std::vector<std::string> widen(const std::string& table, const Columns& columns) = 0;

  // Loads into columns that the table has. Errors name the input's line.
  virtual std::unique_ptr<Stager> load(const std::string& table, const Columns& columns) = 0;
};

// Null if the job's destination is no database. Nothing is opened yet.
std::unique_ptr<Database> find_database(Context& context);

}  // namespace tablepub
