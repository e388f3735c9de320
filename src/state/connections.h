#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/job.h"

namespace tablepub {

struct SavedConnection {
  std::string url;  // It may hold a password, so the file is private.
  std::string staging_schema;
};

using Connections = std::map<std::string, SavedConnection>;

Connections load_connections();
// Changes them under a lock, and saves them in one step.
void edit_connections(const std::function<void(Connections&)>& edit);
// An unknown name is wrong usage.
SavedConnection find_connection(const Connections& connections, const std::string& name);

// Puts what they stand for in the place of the job's `@name` and `@name/path`.
void resolve_connections(Job& job);

}  // namespace tablepub
