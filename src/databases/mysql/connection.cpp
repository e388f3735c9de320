#include "databases/mysql/connection.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <sys/socket.h>

#include <algorithm>

#include "core/text.h"
#include "core/url.h"
#include "databases/mysql/connector.h"
#include "databases/sql_dialect.h"
#include "databases/stop_watcher.h"

namespace tablepub::mysql {
namespace {

constexpr unsigned kMySqlCheckFailed = 3819;

bool is_any(unsigned code, std::initializer_list<unsigned> codes) { return std::ranges::contains(codes, code); }

// The server's own modes stay for the user's SQL, but for those that change values.
std::string safe_modes(const std::string& usual) {
  std::vector<std::string> modes = split(usual, ',');
  std::erase_if(modes, [](const std::string& mode) {
    return std::ranges::contains(
        std::array{"", "NO_BACKSLASH_ESCAPES", "EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH", "ORACLE"}, mode);
  });
  modes.insert(modes.end(), {"STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"});
  return join(modes, ",");
}

}  // namespace

std::string quote(std::string_view name) { return enclosed(name, '`'); }

std::string quote(const Table& table) {
  return (table.schema.empty() ? "" : quote(table.schema) + '.') + quote(table.name);
}

std::string literal(std::string_view text) { return enclosed(replace_all(text, "\\", "\\\\"), '\''); }

Connection::Connection(const std::string& location, Context& context, bool interruptible)
    : name_(without_secrets(location)), context_(context), handle_(connect(location, context)) {
  mysql_set_local_infile_handler(
      handle(), [](void** state, const char* /*file*/, void* bytes) { return (*state = bytes, 0); },
      [](void* state, char* out, unsigned room) {
        auto& bytes = *static_cast<std::string_view*>(state);
        const size_t size = bytes.copy(out, room);
        bytes.remove_prefix(size);
        return static_cast<int>(size);
      },
      [](void* /*state*/) {}, [](void* /*state*/, char* /*message*/, unsigned /*room*/) { return 0; }, &to_load_);
  if (mysql_set_character_set(handle(), "utf8mb4") != 0) raise(mysql_errno(handle()), mysql_error(handle()));
  // A slow destination can keep a result waiting for long.
  query(fmt::format("SET sql_mode = {}, sql_notes = 1, net_write_timeout = 3600, sql_safe_updates = 0, autocommit = 1",
                    literal(safe_modes(value("SELECT @@sql_mode")))));
  // The library closes its own descriptor after an error, and the number may then be given to another file.
  socket_ = File::duplicate(static_cast<int>(mysql_get_socket(handle())), name_);
  if (!interruptible) return;
  watcher_ = watch_for_stop(context.progress(), [this, location, id = mysql_thread_id(handle())] {
    try {
      Connection(location, context_, /*interruptible=*/false).query(fmt::format("KILL {}", id));
    } catch (const Error& error) {
      context_.log(Trace::kNormal, error.what());
    }
    cut();
  });
}

void Connection::cut() const { ::shutdown(socket_.descriptor(), SHUT_RDWR); }

void Connection::raise(unsigned code, const std::string& message) const {
  if (!context_.progress().committing && watcher_.joinable()) context_.check_stop();
  if (is_any(code, {CR_SERVER_GONE_ERROR, CR_SERVER_LOST, CR_SERVER_LOST_EXTENDED, CR_SSL_CONNECTION_ERROR,
                    CR_ERR_NET_WRITE, CR_ERR_NET_READ, ER_SERVER_SHUTDOWN, ER_CONNECTION_KILLED, ER_NET_READ_ERROR,
                    ER_NET_ERROR_ON_WRITE, ER_QUERY_INTERRUPTED})) {
    throw TransientError(fmt::format("the connection to {} was lost: {}.", name_, message));
  }
  if (code == ER_LOCK_DEADLOCK) throw TransientError(fmt::format("{}: {}.", name_, message));
  if (code == ER_DUP_ENTRY || code == ER_DUP_ENTRY_WITH_KEY_NAME)
    throw ConstraintError("duplicate entry" + message.substr(std::min(message.size(), message.rfind(" for key "))),
                          message, /*is_duplicate=*/true);
  if (is_any(code, {ER_NO_REFERENCED_ROW, ER_NO_REFERENCED_ROW_2, ER_ROW_IS_REFERENCED, ER_ROW_IS_REFERENCED_2,
                    ER_BAD_NULL_ERROR, ER_NO_DEFAULT_FOR_FIELD, ER_CONSTRAINT_FAILED, kMySqlCheckFailed})) {
    throw ConstraintError(message.substr(0, message.size() - (message.ends_with('.') ? 1 : 0)));
  }
  if (code == ER_SIGNAL_EXCEPTION) throw ConstraintError("a trigger or procedure has raised an error", message);
  if (code == ER_NO_PARTITION_FOR_GIVEN_VALUE || code == WARN_DATA_TRUNCATED ||
      std::string_view(mysql_sqlstate(handle())).starts_with("22") || message.contains(" at row ")) {
    throw ConstraintError("a value does not fit its column", message.substr(0, message.rfind(" at row ")));
  }
  throw ServerError(fmt::format("{}: {}.", name_, message), code);
}

std::vector<Row> Connection::query(std::string_view sql) {
  std::vector<Row> rows;
  int state = mysql_real_query(handle(), sql.data(), sql.size()) == 0 ? 0 : 1;
  for (; state == 0; state = mysql_next_result(handle())) {
    const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(handle()), mysql_free_result);
    if (mysql_errno(handle()) != 0) break;
    matched_ = static_cast<int64_t>(mysql_affected_rows(handle()));
    rows.clear();
    for (MYSQL_ROW values = nullptr; result && (values = mysql_fetch_row(result.get())) != nullptr;) {
      const unsigned long* sizes = mysql_fetch_lengths(result.get());
      Row& row = rows.emplace_back();
      for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i)
        row.emplace_back(values[i] == nullptr ? "" : values[i], sizes[i]);
    }
  }
  if (state >= 0) raise(mysql_errno(handle()), mysql_error(handle()));
  return rows;
}

std::string Connection::value(const std::string& sql) {
  const auto rows = query(sql);
  return rows.empty() ? "" : rows[0][0];
}

int64_t Connection::execute(std::string_view sql) {
  query(sql);
  const int64_t matched = matched_;
  const bool writes =
      sql.starts_with("LOAD") || sql.starts_with("INSERT") || sql.starts_with("UPDATE") || sql.starts_with("ALTER");
  if (!writes || mysql_warning_count(handle()) == 0) return matched;
  const size_t count = mysql_warning_count(handle());
  const auto warnings = query("SHOW WARNINGS");
  for (const Row& warning : warnings) {
    const auto code = static_cast<unsigned>(std::stoul(warning[1]));
    if (code == ER_BINLOG_UNSAFE_STATEMENT || warning[2].contains("deprecated")) continue;
    try {
      raise(code, warning[2]);
    } catch (const ServerError&) {
      throw ConstraintError("the server warns of it", warning[2]);
    }
  }
  if (warnings.size() < count) throw ConstraintError("the server warns of it, but its max_error_count hides why");
  return matched;
}

bool Connection::tolerate(unsigned code, const std::string& sql) {
  try {
    query(sql);
    return true;
  } catch (const ServerError& error) {
    if (error.code != code) throw;
    return false;
  }
}

void Connection::end_session(const char* role) {
  const std::string session = value(fmt::format("SELECT IS_USED_LOCK('tablepub {} {}')", context_.run().id, role));
  if (!session.empty()) tolerate(ER_NO_SUCH_THREAD, "KILL " + session);
}

void Connection::take_over(const char* role) {
  end_session(role);
  query(fmt::format("SELECT GET_LOCK('tablepub {} {}', 10)", context_.run().id, role));
}

int64_t Connection::load(const std::string& sql, std::string_view bytes) {
  to_load_ = bytes;
  return execute(sql);
}

}  // namespace tablepub::mysql
