#include "databases/postgres/connection.h"

#include <sys/socket.h>

#include <cstdlib>

#include "core/login.h"
#include "core/text.h"
#include "databases/sql_dialect.h"
#include "databases/stop_watcher.h"
#include "drives/local/file.h"

namespace tablepub::postgres {
namespace {

std::string tidy(std::string_view message) {
  return replace_all(replace_all(message.substr(0, message.find_last_not_of("\n. ") + 1), "\n\t", ". "), "\n", " ");
}

// libpq gets no URL, since it would repeat a malformed one in its error, password and all.
PGconn* connect(const Url& login) {
  std::vector<Assignment> settings = {{"fallback_application_name", "tablepub"},
                                      {"keepalives_idle", "30"},
                                      {"keepalives_interval", "10"},
                                      {"keepalives_count", "3"}};
  if (std::getenv("PGCONNECT_TIMEOUT") == nullptr)
    settings.emplace_back("connect_timeout", "10");  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> hosts;
  std::vector<std::string> ports;
  for (const Url::Host& host : login.hosts) {
    hosts.push_back(host.name);
    ports.push_back(host.port);
  }
  settings.insert(settings.end(), {{"host", join(hosts, ",")},
                                   {"port", join(ports, ",")},
                                   {"user", login.user},
                                   {"password", login.password.value_or("")},
                                   {"dbname", login.path}});
  for (const auto& [name, value] : login.parameters)
    settings.push_back(name == "ssl" && value == "true" ? Assignment("sslmode", "require") : Assignment(name, value));
  settings.emplace_back("client_encoding", "UTF8");
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : settings) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  return PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/0);
}

}  // namespace

std::string quote(std::string_view name) { return enclosed(name, '"'); }

// With E, it means the same whatever standard_conforming_strings says.
std::string literal(std::string_view text) {
  return (text.contains('\\') ? "E" : "") + enclosed(replace_all(text, "\\", "\\\\"), '\'');
}

std::string field_of(const PGresult* result, char field) {
  const char* text = PQresultErrorField(result, field);
  return text == nullptr ? "" : text;
}

Connection::Connection(const std::string& location, Context& context, bool interruptible)
    : name_(without_secrets(location)), context_(context) {
  Url login = read_login(location, context);
  handle_.reset(connect(login));
  if (PQconnectionNeedsPassword(handle()) != 0 && ask_for_password(login, location, context))
    handle_.reset(connect(login));
  if (PQstatus(handle()) != CONNECTION_OK) {
    const std::string why = tidy(PQerrorMessage(handle()));
    const std::string message = fmt::format("cannot connect to {}: {}.", name_, why);
    // libpq gives no SQLSTATE for a connection that fails.
    const auto says = [&](std::initializer_list<const char*> words) {
      return std::ranges::any_of(words, [&](const char* word) { return why.contains(word); });
    };
    if (says({"the database system is", "too many c", "connection slots"})) throw TransientError(message);
    if (says({"Is the server running", "closed the connection", "timeout expired", "translate host name"}))
      throw TransientError(message, /*is_unreachable=*/true);
    fail("{}{}", message, PQconnectionNeedsPassword(handle()) != 0 ? kPasswordHint : "");
  }
  PQsetNoticeProcessor(
      handle(), [](void* job, const char* text) { static_cast<Context*>(job)->log(Trace::kVerboseData, tidy(text)); },
      &context);
  if (!interruptible) return;
  const std::shared_ptr<PGcancel> canceller(PQgetCancel(handle()), PQfreeCancel);
  // libpq closes its own descriptor after an error, and the number may then be given to another file.
  const auto socket = std::make_shared<File>(File::duplicate(PQsocket(handle()), name_));
  watcher_ = watch_for_stop(context.progress(), [canceller, socket] {
    std::array<char, 256> ignored{};
    PQcancel(canceller.get(), ignored.data(), ignored.size());
    ::shutdown(socket->descriptor(), SHUT_RDWR);
  });
}

Reply Connection::checked(PGresult* result) const {
  Reply reply(result, PQclear);
  if (PQresultStatus(result) == PGRES_FATAL_ERROR || PQresultStatus(result) == PGRES_BAD_RESPONSE) raise(result);
  return reply;
}

void Connection::raise(const PGresult* result) const {
  if (!context_.progress().committing && watcher_.joinable()) context_.check_stop();
  const std::string state = field_of(result, PG_DIAG_SQLSTATE);
  const std::string message =
      tidy(state.empty() ? PQerrorMessage(handle()) : field_of(result, PG_DIAG_MESSAGE_PRIMARY));
  const std::string detail = field_of(result, PG_DIAG_MESSAGE_DETAIL);
  if (PQstatus(handle()) == CONNECTION_BAD || state.starts_with("08") || state.starts_with("57P"))
    throw TransientError(fmt::format("the connection to {} was lost: {}.", name_, message));
  if (state == "40001" || state == "40P01") throw TransientError(fmt::format("{}: {}.", name_, message));
  if (state.starts_with("23") || state.starts_with("44") || state == "54000")
    throw ConstraintError(message, detail, state == "23505");
  // These messages quote values.
  if (state.starts_with("22")) {
    const size_t quoted = message.find('"');
    throw ConstraintError(quoted == std::string::npos ? message : "a value is not valid for its type",
                          quoted == std::string::npos ? detail : message);
  }
  if (state.starts_with("P0")) throw ConstraintError("a trigger or function has raised an error", message);
  const bool for_staging = state == "42501" && message.contains("temporary");
  fail("{}: {}.{}", name_, message,
       for_staging ? " Name a schema where you may create tables with --staging-schema." : "");
}

int64_t Connection::execute(const std::string& sql) const {
  return to_number<int64_t>(PQcmdTuples(run(sql).get())).value_or(0);
}

std::vector<Row> Connection::query(const std::string& sql) const {
  const Reply reply = run(sql);
  std::vector<Row> rows(PQntuples(reply.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int field = 0; field < PQnfields(reply.get()); ++field)
      rows[row].emplace_back(PQgetvalue(reply.get(), row, field));
  }
  return rows;
}

std::string Connection::value(const std::string& sql) const {
  const auto rows = query(sql);
  return rows.empty() ? "" : rows[0][0];
}

Reply Connection::last_reply() const {
  Reply reply(PQgetResult(handle()), PQclear);
  // A lost connection can leave libpq in its COPY state, in which results never end.
  if (PQresultStatus(reply.get()) == PGRES_COPY_IN || PQresultStatus(reply.get()) == PGRES_COPY_OUT) raise(nullptr);
  while (PGresult* more = PQgetResult(handle())) PQclear(more);
  return reply;
}

}  // namespace tablepub::postgres
