#pragma once

#include <vector>

#include "databases/database.h"

namespace tablepub {

// For merge and overwrite-partitions: the rows go to a temporary table first, and from there into the target.
class StagingTable : public Stager {
 public:
  // Statements and replaced rows are noted in `receipt`.
  StagingTable(Database& database, const std::string& table, const Plan& plan, Receipt& receipt);

  int64_t batch_bytes() const override { return loader_->batch_bytes(); }
  Finish prepare(Batch& batch) override;
  Receipt finish() override;

 private:
  int64_t merge();
  int64_t overwrite_partitions();
  void refuse_repeated_keys(const std::string& key);
  // Runs a statement that ends in a condition on the staged rows `s`. If the table refuses one, names its line.
  int64_t apply(const std::string& sql);
  Place place_of(int64_t staged_row) const;
  // Of the table `t`, spelled as the staged rows `s` are.
  std::string held_value(size_t column) const;
  std::string same_values(std::span<const size_t> columns, const char* comparison) const;
  // The pattern once for each column, with its quoted name for {0}.
  std::string each(std::span<const size_t> columns, const char* pattern, std::string_view separator) const;

  Database& database_;
  std::string table_;  // Quoted.
  std::string on_conflict_;
  const Plan& plan_;
  Receipt& receipt_;
  std::vector<size_t> all_columns_;
  std::unique_ptr<Stager> loader_;
  std::vector<std::pair<int64_t, Origins>> origins_;  // Of each batch, after the number of rows before it.
  int64_t rows_ = 0;
};

}  // namespace tablepub
