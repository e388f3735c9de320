#pragma once

#include <map>
#include <vector>

#include "databases/database.h"

namespace tablepub {

// A temporary table `s` with the input's rows, each numbered by its place in the input.
class StagingTable : public Stager {
 public:
  static constexpr const char* kNumber = "_tablepub_row";

  StagingTable(Database& database, const Table& target, const Columns& columns);

  int64_t batch_bytes() const override { return loader_->batch_bytes(); }
  Finish prepare(Batch& batch) override;
  Receipt finish() override;

  // Quoted.
  const std::string& name() const { return name_; }
  int64_t rows() const { return rows_; }
  Place place_of(int64_t number) const;

  // Runs the statement that `make` spells for a condition on the rows `s`. If the table refuses one, names its line.
  int64_t apply(const std::function<std::string(const std::string& condition)>& make);

 private:
  Database& database_;
  std::string name_;
  std::unique_ptr<Stager> loader_;
  std::map<int64_t, Origins> files_;
  int64_t rows_ = 0;
};

}  // namespace tablepub
