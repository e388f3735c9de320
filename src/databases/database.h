#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/context.h"
#include "databases/catalogue.h"
#include "databases/session.h"
#include "databases/sql_dialect.h"

namespace tablepub {

inline const std::string kStagingName = "_tablepub_stage";

// What write modes need of one kind of database. Methods that return statements only spell them.
class Database : public Session, public Catalogue {
 public:
  using Statements = std::vector<std::string>;

  // Without secrets.
  virtual std::string name() const = 0;
  // Two with one identity are the same database, as the same user sees it.
  virtual std::string identity() const { return name(); }
  virtual const SqlDialect& dialect() const = 0;

  virtual void begin_reading() = 0;
  // Connects, and waits until no other job writes the table. Returns it as find_table does.
  virtual Table begin_writing(const std::string& table) = 0;

  std::string quote(std::string_view name) const;
  std::string quote(const Table& table) const;
  virtual std::string literal(std::string_view text) const;
  // An expression for a stored value as tablepub would spell it, for types that others may spell differently.
  virtual std::string respell(const std::string& value, const Type& /*type*/) const { return value; }
  // What goes between INSERT or UPDATE and the rest, so that a conflict is an error whatever the table declares.
  virtual std::string on_conflict(const Table& /*table*/) { return ""; }

  // The type of a new column of the table, which is one of `key_parts` if it is in the key.
  virtual std::string declare(const Column& column, const Table& table, size_t key_parts) = 0;
  // What follows NOT NULL in a column's definition, where a comment goes there.
  virtual std::string inline_comment(const Column& /*column*/) const { return ""; }
  // Where it does not.
  virtual Statements comments(const Table& table, const Columns& columns) const;
  // Gives existing columns these types. Returns the statements that it ran.
  virtual Statements widen(const Table& table, const Columns& columns) = 0;

  // Runs DDL that needs the table to itself. While it waits for readers, it keeps no new ones waiting.
  virtual void change_table(const Table& /*table*/, const std::string& sql) { execute(sql); }
  // Whether a table that does not exist yet is to be built outside the transaction, under another name.
  virtual bool builds_apart() { return false; }
  // Drops such a table. When `giving_up`, the transaction is of no more use.
  virtual void drop_apart(const Table& /*table*/, bool /*giving_up*/) {}
  // Runs DDL that makes a new table, without ending the transaction.
  virtual void execute_aside(const std::string& sql) { execute(sql); }
  // Puts `fresh` in the place of `table`, with its grants. Returns the statements that it ran.
  virtual Statements switch_in(const Table& fresh, const Table& table, bool exists);
  // Makes an empty table for this session alone.
  virtual Table create_staging(const std::string& definitions);
  virtual void drop_staging(const std::string& quoted_name) { execute("DROP TABLE " + quoted_name); }
  // Makes the table if it is missing and `now`. Returns whether this user can read and write it.
  virtual bool provide(const Table& table, const std::string& definitions, bool now);

  // False if the bulk path would skip the table's rules, or could not tell the line of a refused row.
  virtual bool loads_directly(const Table& /*table*/) { return true; }
  // Loads into columns that the table has. `fresh` says that this job has made it. Errors name the input's line.
  virtual std::unique_ptr<Stager> load(const Table& table, const Columns& columns, bool fresh) = 0;
  // Once the rows are in: lets sequences go on after the values written to these columns.
  virtual void after_load(const Table& /*table*/, const Columns& /*columns*/) {}
  virtual void check_deferred() {}
  // Drops the tables that dead jobs were building apart. Their names start as this one's.
  virtual void drop_leftovers(const Table& /*prefix*/) {}

 protected:
  // Fails if a value of the column would change as a floating `type`. `differs` has name, type and old type for {0} to
  // {2}.
  void refuse_rounding(const Table& table, const Column& column, const std::string& type, const char* differs);
};

// Null if the location is no database. Nothing is opened yet. `format` is what an option says it is, if any.
std::unique_ptr<Database> find_database(const std::string& location, const std::string& format, Context& context);
bool is_database(const std::string& location, const std::string& format);
// Refuses what is neither a database nor a place on a drive, without repeating it: it may hold a password.
void check_location(const std::string& location);

}  // namespace tablepub
