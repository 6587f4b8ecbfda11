// What to write instead of a name that is not a time zone.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Slow: it may read every zone that the server has.
const char* zone_hint(std::string_view name);

}  // namespace recur::pg
