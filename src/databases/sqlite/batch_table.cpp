#include "databases/sqlite/batch_table.h"

#include <sqlite3.h>

namespace tablepub::sqlite {

struct BatchTable::Module {
  struct Table : sqlite3_vtab {
    const BatchTable* batch;
  };
  struct Cursor : sqlite3_vtab_cursor {
    const Values::Value* row;
    const Values::Value* end;
    size_t columns;
  };

  static int connect(sqlite3* handle, void* self, int /*count*/, const char* const* /*arguments*/, sqlite3_vtab** table,
                     char** /*error*/) {
    const auto* batch = static_cast<const BatchTable*>(self);
    std::string sql = "CREATE TABLE x (c0";
    for (size_t i = 1; i < batch->columns_; ++i) sql += fmt::format(", c{}", i);
    const int result = sqlite3_declare_vtab(handle, (sql + ')').c_str());
    if (result == SQLITE_OK) *table = new Table{{}, batch};
    return result;
  }

  static int disconnect(sqlite3_vtab* table) {
    delete static_cast<Table*>(table);
    return SQLITE_OK;
  }

  static int open(sqlite3_vtab* /*table*/, sqlite3_vtab_cursor** cursor) {
    *cursor = new Cursor{};
    return SQLITE_OK;
  }

  static int close(sqlite3_vtab_cursor* cursor) {
    delete static_cast<Cursor*>(cursor);
    return SQLITE_OK;
  }

  static int start(sqlite3_vtab_cursor* cursor, int /*index*/, const char* /*name*/, int /*count*/,
                   sqlite3_value** /*arguments*/) {
    const BatchTable& batch = *static_cast<Table*>(cursor->pVtab)->batch;
    *static_cast<Cursor*>(cursor) = {*cursor, batch.begin_, batch.end_, batch.columns_};
    return SQLITE_OK;
  }

  static int next(sqlite3_vtab_cursor* base) {
    auto* cursor = static_cast<Cursor*>(base);
    cursor->row += cursor->columns;
    return SQLITE_OK;
  }

  static int at_end(sqlite3_vtab_cursor* cursor) {
    return static_cast<Cursor*>(cursor)->row == static_cast<Cursor*>(cursor)->end ? 1 : 0;
  }

  static int column(sqlite3_vtab_cursor* cursor, sqlite3_context* result, int index) {
    using Kind = Values::Value::Kind;
    const Values::Value& value = static_cast<Cursor*>(cursor)->row[index];
    if (value.kind == Kind::kText) {
      sqlite3_result_text(result, value.bytes, value.size, SQLITE_STATIC);
    } else if (value.kind == Kind::kInteger) {
      sqlite3_result_int64(result, value.integer);
    } else if (value.kind == Kind::kReal) {
      sqlite3_result_double(result, value.real);
    } else if (value.kind == Kind::kBlob) {
      sqlite3_result_blob(result, value.bytes, value.size, SQLITE_STATIC);
    }
    return SQLITE_OK;
  }

  // Without xCreate the table exists under the module's name, and leaves no trace in the database.
  static constexpr sqlite3_module kMethods = {
      .xConnect = connect,
      .xBestIndex = [](sqlite3_vtab*, sqlite3_index_info*) { return SQLITE_OK; },
      .xDisconnect = disconnect,
      .xOpen = open,
      .xClose = close,
      .xFilter = start,
      .xNext = next,
      .xEof = at_end,
      .xColumn = column};
};

BatchTable::BatchTable(const Connection& connection, size_t columns) : connection_(connection), columns_(columns) {
  if (sqlite3_create_module(connection.handle(), kName, &Module::kMethods, this) != SQLITE_OK) connection.raise();
}

BatchTable::~BatchTable() { sqlite3_create_module(connection_.handle(), kName, nullptr, nullptr); }

}  // namespace tablepub::sqlite
