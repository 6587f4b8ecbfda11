// What to write instead of a name that is not a time zone.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Names the near match of a typo, or the zone meant by an offset or an abbreviation.
const char* zone_hint(std::string_view name);

}  // namespace recur::pg
