#pragma once

#include <string>
#include <vector>

#include "core/batch.h"
#include "databases/postgres/connection.h"

namespace tablepub::postgres {

// Sends encoded batches through one connection. Errors name the input's line.
class CopyIn {
 public:
  // `table` is its bare name, as the server's errors have it.
  CopyIn(const Connection& connection, std::string statement, std::string table, bool binary);
  CopyIn(const CopyIn&) = delete;
  CopyIn& operator=(const CopyIn&) = delete;
  ~CopyIn();

  void send(std::string_view bytes, int64_t rows, Origins origins);
  // Returns the number of rows that the table has taken.
  int64_t finish();

 private:
  void put(std::string_view bytes);
  Place place_of(const PGresult* error) const;

  const Connection& connection_;
  std::string statement_;
  std::string table_;
  bool binary_;
  // Of the statement under way: each batch after the number of rows before it.
  std::vector<std::pair<int64_t, Origins>> batches_;
  int64_t rows_sent_ = 0;
  size_t bytes_sent_ = 0;
  int64_t rows_taken_ = 0;
};

}  // namespace tablepub::postgres
