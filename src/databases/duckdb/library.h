#pragma once

#include <arrow/c/abi.h>

#include <array>
#include <cstdint>

namespace tablepub::duckdb {

using Handle = void*;

// duckdb_result, whose fields are private.
struct RawResult {
  std::array<uint64_t, 6> fields{};
};

// The part of DuckDB's C API that is used. Its package has no header, and loading it would slow every other job's
// start. Calls that return an int give 0 for success.
struct Library {
  static const Library& get();

  int (*open)(const char* path, Handle* database);
  void (*close)(Handle* database);
  int (*connect)(Handle database, Handle* connection);
  void (*disconnect)(Handle* connection);
  void (*interrupt)(Handle connection);
  void (*free)(void* memory);

  int (*query)(Handle connection, const char* sql, RawResult* result);
  void (*destroy_result)(RawResult* result);
  const char* (*result_error)(RawResult* result);
  uint64_t (*row_count)(RawResult* result);
  uint64_t (*rows_changed)(RawResult* result);
  uint64_t (*column_count)(RawResult* result);
  char* (*value_varchar)(RawResult* result, uint64_t column, uint64_t row);

  uint64_t (*extract_statements)(Handle connection, const char* sql, Handle* statements);
  const char* (*extract_statements_error)(Handle statements);
  void (*destroy_extracted)(Handle* statements);
  int (*prepare_extracted_statement)(Handle connection, Handle statements, uint64_t index, Handle* statement);
  const char* (*prepare_error)(Handle statement);
  int (*prepared_statement_type)(Handle statement);
  int (*execute_prepared)(Handle statement, RawResult* result);
  int (*execute_prepared_streaming)(Handle statement, RawResult* result);
  void (*destroy_prepare)(Handle* statement);

  Handle (*fetch_chunk)(RawResult result);
  void (*destroy_data_chunk)(Handle* chunk);
  Handle (*column_logical_type)(RawResult* result, uint64_t column);
  void (*destroy_logical_type)(Handle* type);
  Handle (*result_get_arrow_options)(RawResult* result);
  void (*destroy_arrow_options)(Handle* options);
  // These two return an error, or null.
  Handle (*to_arrow_schema)(Handle options, Handle* types, const char** names, uint64_t count, ArrowSchema* schema);
  Handle (*data_chunk_to_arrow)(Handle options, Handle chunk, ArrowArray* array);
  const char* (*error_data_message)(Handle error);
  void (*destroy_error_data)(Handle* error);
  int (*arrow_scan)(Handle connection, const char* view, ArrowArrayStream* stream);
};

// Owns a handle, which DuckDB frees through its address.
class Owned {
 public:
  explicit Owned(void (*destroy)(Handle*), Handle given = nullptr) : handle(given), destroy_(destroy) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle != nullptr) destroy_(&handle);
  }

  Handle handle;

 private:
  void (*destroy_)(Handle*);
};

struct OwnedResult : RawResult {
  OwnedResult() = default;
  OwnedResult(const OwnedResult&) = delete;
  OwnedResult& operator=(const OwnedResult&) = delete;
  ~OwnedResult() { Library::get().destroy_result(this); }
};

}  // namespace tablepub::duckdb
