#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/rows.h"

namespace tablepub {

// The database refused a statement because of the data: a key, a check, a trigger. The message holds no row values.
struct ConstraintError : Error {
  explicit ConstraintError(const std::string& message, std::string with_values = "", bool is_duplicate = false)
      : Error(Kind::kFailed, message), detail(std::move(with_values)), duplicate(is_duplicate) {}

  // With a remedy, if there is a likely one.
  Error at(Place place) const {
    place.detail = detail;
    return {std::move(place),
            fmt::format("the table refuses this row: {}.{}", what(),
                        duplicate ? " Remove the duplicate, or use --mode merge with that --key." : "")};
  }

  std::string detail;
  bool duplicate;
};

inline constexpr const char* kNoTransactionControl =
    "it runs inside the job's transaction, so it cannot BEGIN, COMMIT or ROLLBACK.";

// The rows of a query. Any column may come as text, which the caller then reads as the column's type.
class QueryResult {
 public:
  struct Chunk {
    int64_t rows = 0;                        // None at the end.
    std::move_only_function<Rows()> decode;  // For any thread.
  };

  virtual ~QueryResult() = default;

  // A type that depends on the values is null until the last chunk is decoded.
  virtual Columns columns() const = 0;
  virtual Chunk next(int64_t bytes) = 0;
};

// A connection with one transaction, which is rolled back unless it is committed.
class Session {
 public:
  using Row = std::vector<std::string>;

  virtual ~Session() = default;

  // One statement of ours. Returns the number of rows that it matched.
  virtual int64_t execute(const std::string& sql) = 0;
  // Values come as text, and NULL as empty text.
  virtual std::vector<Row> query(const std::string& sql) = 0;
  std::string value(const std::string& sql) {
    const auto rows = query(sql);
    return rows.empty() ? "" : rows[0][0];
  }
  // Statements of the user's, which may not end the transaction.
  virtual void run_script(const std::string& sql) = 0;
  // A query of the user's. Nothing else may run until its result is dropped.
  virtual std::unique_ptr<QueryResult> read(const std::string& sql) = 0;

  virtual void savepoint(const std::string& name) { execute("SAVEPOINT " + name); }
  virtual void roll_back_to(const std::string& name) { execute("ROLLBACK TO SAVEPOINT " + name); }
  // Whether DDL has committed the transaction's earlier part.
  virtual bool committed_early() const { return false; }
  // After a TransientError the outcome is unknown.
  virtual void commit() = 0;
  virtual void forget_commit() {}
  // What has_committed takes, in another session. Nothing comes back if the database cannot tell.
  virtual std::string transaction_id() { return "unknown"; }
  virtual std::optional<bool> has_committed(const std::string& /*transaction*/) { return std::nullopt; }
};

}  // namespace tablepub
