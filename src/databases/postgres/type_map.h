#pragma once

#include <string>
#include <vector>

#include "databases/postgres/connection.h"
#include "databases/value_checks.h"

namespace tablepub::postgres {

// How a type's values travel in binary COPY.
enum class Wire : uint8_t { kFixed, kBytes, kNumeric, kUuid, kJsonb, kOnlyText };

// A type, with its domains looked through.
struct Held : HeldColumn {
  Wire wire = Wire::kOnlyText;
  bool is_money = false;
  bool is_built_in = false;
};

// `types` is a query for `n`, `type` and `typmod`. The result is in the order of `n`, without names.
std::vector<Held> resolve_types(const Connection& connection, const std::string& types);

std::string declare(const Column& column);

// From 1970 to 2000, where PostgreSQL starts counting.
inline constexpr int32_t kEpochDays = 10'957;
inline constexpr int64_t kEpochMicros = int64_t{kEpochDays} * 86'400'000'000;

}  // namespace tablepub::postgres
