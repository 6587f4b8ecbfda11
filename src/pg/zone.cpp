#include "pg/zone.h"

#include "pg/excerpt.h"
#include "pg/zone_hint.h"
#include "pg/zone_names.h"
#include "timetable/text.h"

namespace recur::pg {
namespace {

timetable::Offset offset_at(const void* rules, timetable::Instant instant) {
    // Exactly at a zone's last stored transition PostgreSQL reports no later one, though the rules
    // go on. A second later it does.
    long before = 0;
    for (pg_time_t time = instant; time <= instant + 1; time++) {
        long after;
        int is_dst;
        pg_time_t boundary;
        if (pg_next_dst_boundary(&time, &before, &is_dst, &boundary, &after, &is_dst,
                                 static_cast<const pg_tz*>(rules)) == 1) {
            return {static_cast<int>(before), boundary};
        }
    }
    return {static_cast<int>(before), timetable::kForever};
}

// Recent spellings. PostgreSQL keeps a loaded zone for the life of the process.
struct CachedZone {
    pg_tz* zone;
    uint8 length;
    std::array<char, kLongestZoneName> name;
};
std::array<CachedZone, 1024> cache;

pg_tz* cached_zone(std::string_view name) {
    name = timetable::trim(name);
    if (name.empty() || name.size() > kLongestZoneName) {
        return nullptr;
    }
    const uint32 hash = hash_bytes(reinterpret_cast<const unsigned char*>(name.data()),
                                   static_cast<int>(name.size()));
    CachedZone& entry = cache[hash % cache.size()];
    if (std::string_view(entry.name.data(), entry.length) != name) {
        pg_tz* zone = load_zone(name);
        if (!zone) {
            return nullptr;
        }
        entry.zone = zone;
        entry.length = name.size();
        std::copy(name.begin(), name.end(), entry.name.begin());
    }
    return entry.zone;
}

pg_tz* known_zone(std::string_view name) {
    pg_tz* zone = cached_zone(name);
    if (!zone) {
        const char* hint = zone_hint(timetable::trim(name));
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("unknown time zone \"%s\"", excerpt(name)), errhint("%s", hint));
    }
    return zone;
}

}  // namespace

std::optional<timetable::Zone> find_zone(std::string_view name) {
    const pg_tz* zone = cached_zone(name);
    return zone ? std::optional(timetable::Zone{offset_at, zone}) : std::nullopt;
}

bool same_zone(std::string_view a, std::string_view b) {
    pg_tz* first = cached_zone(a);
    pg_tz* second = cached_zone(b);
    return first && second &&
           (first == second ||
            are_aliases(pg_get_timezone_name(first), pg_get_timezone_name(second)));
}

timetable::Zone checked_zone(std::string_view name) { return {offset_at, known_zone(name)}; }

const char* canonical_zone(std::string_view name) { return pg_get_timezone_name(known_zone(name)); }

}  // namespace recur::pg
