// Which names are time zones.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

constexpr size_t kLongestZoneName = 47;
using ZoneName = std::array<char, kLongestZoneName + 1>;

// The zone of an IANA or Windows id in any letter case, or null.
pg_tz* load_zone(std::string_view name);

// Whether `name` could be an IANA id. pg_tzset alone would also take "UTC+3", "Europe/Paris1" and
// "right/UTC", and keep 24 kB for each.
bool has_iana_form(std::string_view name);

// Every Windows id that ICU knows, read at the first call.
struct WindowsIds {
    std::array<ZoneName, 256> ids;
    size_t count;

    const ZoneName* begin() const { return ids.data(); }
    const ZoneName* end() const { return ids.data() + count; }
};
const WindowsIds& windows_ids();

}  // namespace recur::pg
