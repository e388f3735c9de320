#include "sinks/tables/marks.h"

#include "core/text.h"

namespace tablepub {

Marks::Marks(Database& database, const Table& target, Context& context)
    : database_(database), context_(context), table_{target.schema, kName}, target_(target.name) {
  const std::string& staging = context.job().output.staging_schema;
  // Marks that stand beside the table hold for every job, with or without a staging schema.
  if (staging.empty() || (database.exists(table_) && provide(/*now=*/false))) return;
  table_.schema = staging;
  if (staging != target.schema) target_ = target.schema + '.' + target.name;
}

bool Marks::provide(bool now) {
  return database_.provide(
      table_, "job VARCHAR(40) NOT NULL PRIMARY KEY, table_name TEXT NOT NULL, idempotency_key TEXT, pending TEXT",
      now);
}

std::vector<Marks::Mark> Marks::select(const std::string& condition) {
  std::vector<Mark> marks;
  if (!database_.exists(table_) || !provide(/*now=*/false)) return marks;
  const std::string name = fmt::format(fmt::runtime(database_.dialect().exact_text), "table_name");
  for (const auto& row :
       database_.query(fmt::format("SELECT job, pending FROM {} WHERE {} = {} AND ({})", database_.quote(table_), name,
                                   database_.literal(target_), condition))) {
    marks.push_back({row[0], row[1]});
  }
  return marks;
}

std::optional<Marks::Mark> Marks::find() {
  const auto marks = select(fmt::format("job = {} OR {} = {}", database_.literal(context_.run().id),
                                        fmt::format(fmt::runtime(database_.dialect().exact_text), "idempotency_key"),
                                        database_.literal(context_.job().idempotency_key)));
  return marks.empty() ? std::nullopt : std::optional(marks[0]);
}

std::vector<Marks::Mark> Marks::unfinished() {
  return database_.dialect().transactional_ddl ? std::vector<Mark>() : select("pending IS NOT NULL");
}

void Marks::require_for_key() {
  // Where rights show only by trying, the table is made now.
  if (context_.job().idempotency_key.empty() ||
      provide(!database_.dialect().transactional_ddl && !context_.job().dry_run))
    return;
  fail(
      "--idempotency-key needs the table {}, which this user may not create, or not read and write. Have that granted, "
      "or name a "
      "schema of your own with --staging-schema.",
      database_.quote(table_));
}

bool Marks::write(const std::string& pending) {
  if (!provide(/*now=*/true)) return false;
  database_.execute(
      fmt::format("INSERT INTO {} (job, table_name, idempotency_key, pending) VALUES ({}, {}, {}, {})",
                  database_.quote(table_), database_.literal(context_.run().id), database_.literal(target_),
                  context_.job().idempotency_key.empty() ? "NULL" : database_.literal(context_.job().idempotency_key),
                  pending.empty() ? "NULL" : database_.literal(pending)));
  return true;
}

void Marks::set_pending(const std::string& job, const std::string& pending) {
  database_.execute(fmt::format("UPDATE {} SET pending = {} WHERE job = {}", database_.quote(table_),
                                pending.empty() ? "NULL" : database_.literal(pending), database_.literal(job)));
}

void Marks::erase(const std::string& job) {
  database_.execute(fmt::format("DELETE FROM {} WHERE job = {}", database_.quote(table_), database_.literal(job)));
}

}  // namespace tablepub
