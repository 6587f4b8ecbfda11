// How long a jsonb value is as text, which is how pg_dump and clients get it. That can be thousands
// of times what it takes to store: 1e131071 has 131,072 digits.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Of a command, and of a JSON value both as it is stored and as text.
constexpr size_t kLongestBody = size_t{1024} * 1024;

// Stops counting once it is past `limit`, so it is quick for any value.
bool prints_longer_than(Jsonb* value, size_t limit);

}  // namespace recur::pg
