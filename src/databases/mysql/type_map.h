#pragma once

#include <string>

#include "databases/value_checks.h"

namespace tablepub::mysql {

struct Held : HeldColumn {
  std::string expression = "{0}";  // From a value's text to what is stored.
};

// By a column's type and collation, as SHOW FULL COLUMNS gives them.
Held read_declaration(const std::string& declared, const std::string& collation);

std::string declare(const Column& column, size_t key_parts, bool is_mariadb);

}  // namespace tablepub::mysql
