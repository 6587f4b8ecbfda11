// Time zones by name: IANA or Windows ids, in any letter case. Offsets are PostgreSQL's own.
#pragma once

#include "pg/postgres.h"
#include "timetable/zone.h"

namespace recur::pg {

std::optional<timetable::Zone> find_zone(std::string_view name);

// Whether both are known, and names of one zone, as "US/Eastern" and "America/New_York" are.
bool same_zone(std::string_view a, std::string_view b);

// These raise 22023, with a hint, for an unknown name.
timetable::Zone checked_zone(std::string_view name);
const char* canonical_zone(std::string_view name);  // the IANA id

}  // namespace recur::pg
