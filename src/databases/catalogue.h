#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/target.h"

namespace tablepub {

struct Table {
  std::string schema;  // Empty for a temporary table, and where there are no schemas.
  std::string name;
};

// What a database knows of its tables. The defaults suit one that has no such thing.
class Catalogue {
 public:
  // What is wrong and with which value, and how many times.
  using Faults = std::map<std::pair<std::string, std::string>, int64_t>;

  // A foreign key that changes its own rows when those that it points to are deleted.
  struct Cascade {
    std::string name;
    std::string table;      // Quoted.
    std::string condition;  // On its row `c` and the parent's row `t`.
    bool within_table = false;
  };

  struct Partition {
    std::string name;
    std::string condition;  // On bare column names.
  };

  virtual ~Catalogue() = default;

  // The table that a user means by `orders`, `sales.orders` or `"a.b"`. It need not exist.
  virtual Table find_table(const std::string& given) = 0;
  virtual bool exists(const Table& table) = 0;
  virtual TargetState describe(const Table& table) = 0;
  virtual std::map<std::string, std::string> column_comments(const Table& /*table*/) { return {}; }
  // The keys, indexes and triggers that go when the table is dropped.
  virtual std::vector<std::string> attachments(const Table& table) = 0;
  // What would be lost or broken if the table were replaced by one that lacks these columns.
  virtual std::vector<std::string> dependants(const Table& /*table*/, std::span<const std::string> /*lost*/) {
    return {};
  }
  // Where that is seen only afterwards: what is wrong around the table. The job must add nothing to it.
  virtual Faults faults_around(const Table& /*table*/, bool /*rows_go*/, bool /*table_goes*/) { return {}; }
  virtual std::vector<Cascade> cascades(const Table& /*table*/) { return {}; }
  // Those that stand for a range or list of values.
  virtual std::vector<Partition> partitions(const Table& /*table*/) { return {}; }
};

}  // namespace tablepub
