#include "pg/zone_names.h"

#include <unicode/ucal.h>
#include <unicode/ustring.h>

#include "timetable/cron/grammar.h"

namespace recur::pg {
namespace {

using timetable::same_word;
using timetable::starts_with;

using WideName = std::array<UChar, kLongestZoneName + 1>;

// ICU maps Windows ids to these former names, which newer systems no longer install.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kRenamed = {{
    {"America/Buenos_Aires", "America/Argentina/Buenos_Aires"},
    {"America/Godthab", "America/Nuuk"},
    {"America/Indianapolis", "America/Indiana/Indianapolis"},
    {"Asia/Calcutta", "Asia/Kolkata"},
    {"Asia/Katmandu", "Asia/Kathmandu"},
    {"Asia/Rangoon", "Asia/Yangon"},
    {"Europe/Kiev", "Europe/Kyiv"},
}};

// AT TIME ZONE reads these ids as abbreviations, with no summer time. IANA links each to a city.
constexpr std::array<std::pair<std::string_view, const char*>, 4> kAlsoAbbreviations = {{
    {"CET", "Europe/Brussels"},
    {"EET", "Europe/Athens"},
    {"MET", "Europe/Brussels"},
    {"WET", "Europe/Lisbon"},
}};

// ICU 72 maps these Windows ids to cities that have since changed their clocks. This is what ICU 78
// says, and it agrees with 72 on all the others.
constexpr std::array<std::pair<std::string_view, const char*>, 2> kRemapped = {{
    {"Central Asia Standard Time", "Asia/Bishkek"},
    {"Mountain Standard Time (Mexico)", "America/Mazatlan"},
}};

ZoneName terminated(std::string_view name) {
    ZoneName result = {};
    std::copy_n(name.begin(), std::min(name.size(), kLongestZoneName), result.begin());
    return result;
}

// Empty if ICU failed to fill `name`.
ZoneName narrowed(const WideName& name, int length, UErrorCode status) {
    ZoneName result = {};
    if (U_SUCCESS(status) && length <= static_cast<int>(kLongestZoneName)) {
        u_UCharsToChars(name.data(), result.data(), length);
    }
    return result;
}

// The only IANA ids that hold a digit.
bool is_numbered_id(std::string_view name) {
    for (const std::string_view id :
         {"EST5EDT", "CST6CDT", "MST7MDT", "PST8PDT", "GMT0", "GMT+0", "GMT-0", "Etc/GMT0"}) {
        if (same_word(name, id)) {
            return true;
        }
    }
    const bool east = starts_with(name, "Etc/GMT-");
    if (!east && !starts_with(name, "Etc/GMT+")) {
        return false;
    }
    std::string_view digits = timetable::tail(name, strlen("Etc/GMT+"));
    const bool padded = digits.size() > 1 && digits[0] == '0';
    const auto hours = timetable::take_number(digits);
    return hours && *hours <= (east ? 14 : 12) && digits.empty() && !padded;
}

// ICU's own look-up is case-sensitive. Empty for an unknown id.
ZoneName iana_id_of(std::string_view windows_id) {
    WideName wide;
    WideName iana;
    std::copy(windows_id.begin(), windows_id.end(), wide.begin());
    UErrorCode status = U_ZERO_ERROR;
    const int length =
        ucal_getTimeZoneIDForWindowsID(wide.data(), static_cast<int>(windows_id.size()), nullptr,
                                       iana.data(), iana.size(), &status);
    return narrowed(iana, length, status);
}

ZoneName icu_id_of(std::string_view id) {
    WideName wide;
    WideName main;
    id = timetable::head(id, kLongestZoneName);
    std::copy(id.begin(), id.end(), wide.begin());
    UErrorCode status = U_ZERO_ERROR;
    const int length = ucal_getCanonicalTimeZoneID(wide.data(), static_cast<int>(id.size()),
                                                   main.data(), main.size(), nullptr, &status);
    return narrowed(main, length, status);
}

std::string_view respelled_windows_id(std::string_view name) {
    for (const ZoneName& id : windows_ids()) {
        if (same_word(id.data(), name)) {
            return id.data();
        }
    }
    return name;
}

pg_tz* load_under_current_name(std::string_view name) {
    for (const auto& [former, current] : kRenamed) {
        if (same_word(name, former)) {
            return pg_tzset(terminated(current).data());
        }
    }
    return nullptr;
}

pg_tz* load_windows_zone(std::string_view name) {
    for (const auto& [id, city] : kRemapped) {
        if (same_word(name, id)) {
            return pg_tzset(city);
        }
    }
    ZoneName iana = iana_id_of(name);
    if (iana[0] == '\0') {
        iana = iana_id_of(respelled_windows_id(name));
    }
    if (iana[0] == '\0') {
        return nullptr;
    }
    pg_tz* zone = load_under_current_name(iana.data());
    return zone ? zone : pg_tzset(iana.data());
}

// pg_tzset alone would also take "UTC+3", "Europe/Paris1" and "right/UTC", and keep 24 kB for each.
bool has_iana_form(std::string_view name) {
    // Files beside the zones that are not zones.
    if (starts_with(name, "posix") || starts_with(name, "right/") || same_word(name, "localtime") ||
        same_word(name, "Factory")) {
        return false;
    }
    // Without a digit, pg_tzset cannot read the name as a POSIX rule.
    const bool plain = std::all_of(name.begin(), name.end(), [](char c) {
        return timetable::is_letter(c) || c == '/' || c == '_' || c == '-';
    });
    return plain ? !name.empty() : is_numbered_id(name);
}

}  // namespace

pg_tz* load_zone(std::string_view name) {
    if (name.size() > kLongestZoneName ||
        !std::all_of(name.begin(), name.end(), timetable::is_ascii)) {
        return nullptr;
    }
    // No Windows id but "UTC" has this form.
    if (!has_iana_form(name)) {
        return load_windows_zone(name);
    }
    for (const auto& [id, city] : kAlsoAbbreviations) {
        if (same_word(name, id)) {
            return pg_tzset(city);
        }
    }
    pg_tz* zone = pg_tzset(terminated(name).data());
    return zone ? zone : load_under_current_name(name);
}

bool are_aliases(std::string_view a, std::string_view b) {
    const ZoneName id = icu_id_of(a);
    return id[0] != '\0' && id == icu_id_of(b);
}

const WindowsIds& windows_ids() {
    static WindowsIds known;
    if (known.count > 0) {
        return known;
    }
    UErrorCode status = U_ZERO_ERROR;
    UEnumeration* zones =
        ucal_openTimeZoneIDEnumeration(UCAL_ZONE_TYPE_CANONICAL, nullptr, nullptr, &status);
    int length = 0;
    while (const UChar* zone = uenum_unext(zones, &length, &status)) {
        WideName wide;
        UErrorCode found = U_ZERO_ERROR;
        length = ucal_getWindowsTimeZoneID(zone, length, wide.data(), wide.size(), &found);
        const ZoneName id = narrowed(wide, length, found);
        if (id[0] != '\0' && known.count < known.ids.size() &&
            std::find(known.begin(), known.end(), id) == known.end()) {
            known.ids[known.count++] = id;
        }
    }
    uenum_close(zones);
    return known;
}

}  // namespace recur::pg
