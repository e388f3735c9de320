#include "databases/duckdb/library.h"

#include <dlfcn.h>

#include "core/error.h"

namespace tablepub::duckdb {
namespace {

Library load() {
  void* file = dlopen("libduckdb.so", RTLD_NOW | RTLD_LOCAL);
  if (file == nullptr) fail("cannot load DuckDB: {}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(file, name));
    if (function == nullptr) fail("libduckdb.so lacks {}. tablepub needs version 1.5.", name);
  };
  Library library{};
#define FIND(name) find(library.name, "duckdb_" #name)
  FIND(open);
  FIND(close);
  FIND(connect);
  FIND(disconnect);
  FIND(interrupt);
  FIND(free);
  FIND(query);
  FIND(destroy_result);
  FIND(result_error);
  FIND(row_count);
  FIND(rows_changed);
  FIND(column_count);
  FIND(value_varchar);
  FIND(extract_statements);
  FIND(extract_statements_error);
  FIND(destroy_extracted);
  FIND(prepare_extracted_statement);
  FIND(prepare_error);
  FIND(prepared_statement_type);
  FIND(execute_prepared);
  FIND(execute_prepared_streaming);
  FIND(destroy_prepare);
  FIND(fetch_chunk);
  FIND(destroy_data_chunk);
  FIND(column_logical_type);
  FIND(destroy_logical_type);
  FIND(result_get_arrow_options);
  FIND(destroy_arrow_options);
  FIND(to_arrow_schema);
  FIND(data_chunk_to_arrow);
  FIND(error_data_message);
  FIND(destroy_error_data);
  FIND(arrow_scan);
#undef FIND
  return library;
}

}  // namespace

const Library& Library::get() {
  static const Library kLibrary = load();
  return kLibrary;
}

}  // namespace tablepub::duckdb
