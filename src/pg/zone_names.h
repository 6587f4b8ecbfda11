// Which names are time zones.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

constexpr size_t kLongestZoneName = 47;
using ZoneName = std::array<char, kLongestZoneName + 1>;

// The zone of an IANA or Windows id in any letter case, or null.
pg_tz* load_zone(std::string_view name);

// Whether ICU knows two IANA ids as one zone.
bool are_aliases(std::string_view a, std::string_view b);

// Every Windows id that ICU knows, read at the first call.
struct WindowsIds {
    std::array<ZoneName, 256> ids;
    size_t count;

    const ZoneName* begin() const { return ids.data(); }
    const ZoneName* end() const { return ids.data() + count; }
};
const WindowsIds& windows_ids();

}  // namespace recur::pg
