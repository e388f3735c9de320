#pragma once

#include "databases/postgres/catalogue.h"

// What keeps a table usable for others while, and after, a job changes it.
namespace tablepub::postgres {

// Takes the table's exclusive lock in short tries, since new readers queue behind a request that waits.
void lock_between_readers(const Connection& connection, const Table& table, Context& context);
// To a snapshot from before it, a table that has been rewritten looks empty.
void wait_for_older_snapshots(const Connection& connection, Context& context);
// The statements that give `fresh` exactly the owner and grants of `table`.
std::vector<std::string> same_grants(const Connection& connection, const Table& fresh, const Table& table);
// Renames the table's indexes and sequences, so that they have `to` in the place of `from`, or before it if it is
// empty.
void rename_parts(const Connection& connection, const Table& table, const std::string& from, const std::string& to);
void advance_sequences(const Connection& connection, const Table& table, const Columns& columns, Context& context);

}  // namespace tablepub::postgres
