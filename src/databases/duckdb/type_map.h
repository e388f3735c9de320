#pragma once

#include <string>

#include "databases/value_checks.h"

namespace tablepub::duckdb {

// Whether Arrow holds the values of a type exactly, and tablepub knows that Arrow type. Others travel as text.
bool travels_as_arrow(const std::string& declared);

// `type` is the column's type as it is read.
HeldColumn read_declaration(const std::string& declared, const Type& type);

std::string declare(const Column& column);

}  // namespace tablepub::duckdb
