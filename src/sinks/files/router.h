#pragma once

#include <deque>
#include <expected>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/context.h"
#include "core/target.h"
#include "sinks/files/path_template.h"
#include "sinks/files/row_keys.h"

namespace tablepub {

// Where some rows go, relative to the template's root.
struct Route {
  std::string path;        // A file, or a folder with its Hive subfolders.
  size_t folder_size = 0;  // How much of the path the template gave.
};

// Finds each row's route. Routes are numbered from 0. Any thread may call it.
class Router {
 public:
  // `reserved` are more characters to escape in values.
  Router(const PathTemplate& path, const Plan& plan, Context& context, std::string reserved = "");

  // Whether all rows take route 0.
  bool is_constant() const { return columns_.empty() && !date_column_; }
  // The plan's columns that files hold: all but those that Hive folders name.
  const std::vector<size_t>& file_columns() const { return file_columns_; }
  const std::vector<size_t>& path_columns() const { return columns_; }
  // The one route, if nothing but --partition decides it.
  std::optional<uint32_t> fixed_route();
  // Rows without a route are rejected and dropped.
  std::vector<uint32_t> route(Batch& batch);
  Route at(uint32_t number) const;

 private:
  struct Problem {
    size_t column;
    std::string why;
  };
  // What one worker has learnt: the route of each of its keys.
  struct Memo {
    RowKeys keys;
    std::vector<uint32_t> routes;
  };

  std::expected<uint32_t, Problem> find_route(const Rows& rows, int64_t row);
  std::expected<std::string, Problem> fill_template(const Rows& rows, int64_t row, std::string& values) const;
  std::expected<std::string, Problem> hive_folders(const Rows& rows, int64_t row) const;
  WallClock clock(const Rows& rows) const;
  std::unique_ptr<Memo> take_memo();

  const PathTemplate& path_;
  const Plan& plan_;
  Context& context_;
  std::string reserved_;
  std::vector<size_t> part_columns_;  // For each part of the template that names one.
  std::vector<size_t> columns_;       // All that routes depend on, but for the date field.
  std::vector<size_t> file_columns_;
  std::optional<size_t> date_column_;
  int64_t date_step_;  // The seconds in the finest date token.

  mutable std::mutex mutex_;
  std::deque<Route> routes_;
  std::vector<size_t> value_hashes_;
  std::unordered_map<std::string_view, uint32_t> by_path_;
  std::vector<std::unique_ptr<Memo>> memos_;
};

}  // namespace tablepub
