#pragma once

#include <string>

#include "core/types.h"

// SQLite stores five kinds of value, so a column's declared type is what tells later jobs its meaning.
namespace tablepub::sqlite {

// A double holds any number of this many digits.
inline constexpr int kExactDigits = 15;

std::string declare(const Type& type, bool strict_table);
// Sets the type and limits that `column.declared` stands for.
void read_declaration(Column& column);
// Database::respell. Times and long decimals are stored as text, in which one value has many spellings.
std::string respelling(const std::string& value, const Type& type);
// Whether SQLite turns text that looks like a number into one, in a column so declared.
bool converts_text(std::string_view declared);

}  // namespace tablepub::sqlite
