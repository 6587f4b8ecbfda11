#include "pg/zone_hint.h"

#include <unicode/ucal.h>

#include "pg/zone_names.h"
#include "timetable/grammar.h"

namespace recur::pg {
namespace {

using timetable::same_word;
using timetable::starts_with;
using timetable::tail;

constexpr const char* kGeneralHint =
    "Use an IANA id such as \"America/New_York\", or a Windows id such as \"Eastern Standard "
    "Time\".";

// The place that people most often mean by an abbreviation.
constexpr std::array<std::pair<std::string_view, const char*>, 18> kAbbreviations = {{
    {"PT", "America/Los_Angeles"},
    {"PST", "America/Los_Angeles"},
    {"PDT", "America/Los_Angeles"},
    {"MT", "America/Denver"},
    {"MDT", "America/Denver"},
    {"CT", "America/Chicago"},
    {"CST", "America/Chicago"},
    {"CDT", "America/Chicago"},
    {"ET", "America/New_York"},
    {"EDT", "America/New_York"},
    {"BST", "Europe/London"},
    {"CEST", "Europe/Berlin"},
    {"EEST", "Europe/Athens"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"AEST", "Australia/Sydney"},
    {"AEDT", "Australia/Sydney"},
    {"Z", "UTC"},
}};

// For "UTC+3", "GMT-5" and "+03:00", read as ISO 8601 does: plus is east. Null for other text.
const char* offset_hint(std::string_view name) {
    if (starts_with(name, "UTC") || starts_with(name, "GMT")) {
        name = timetable::trim(tail(name, 3));
    }
    if (name.size() < 2 || (name[0] != '+' && name[0] != '-') || !timetable::is_digit(name[1])) {
        return nullptr;
    }
    const bool east = name[0] == '+';
    name.remove_prefix(1);
    std::string_view digits = timetable::head(name, 2);
    const int hours = timetable::take_number(digits).value_or(0);
    const std::string_view minutes = tail(name, timetable::head(name, 2).size() - digits.size());
    if (hours > (east ? 14 : 12) || !(minutes.empty() || minutes == ":00" || minutes == "00")) {
        return "An offset is not a zone. Name a place, such as \"Asia/Kolkata\".";
    }
    if (hours == 0) {
        return "Write \"UTC\".";
    }
    return psprintf(
        "Name a place, such as \"Europe/Paris\", to follow its clock changes. For a clock that is "
        "always %d %s %s UTC, write \"Etc/GMT%c%d\" (its sign is reversed).",
        hours, hours == 1 ? "hour" : "hours", east ? "ahead of" : "behind", east ? '-' : '+',
        hours);
}

// Lower case, with spaces as underscores.
ZoneName folded(std::string_view name) {
    ZoneName result = {};
    name = timetable::head(name, kLongestZoneName);
    std::transform(name.begin(), name.end(), result.begin(),
                   [](char c) { return c == ' ' ? '_' : timetable::to_lower(c); });
    return result;
}

std::string_view last_component(std::string_view name) { return tail(name, name.rfind('/') + 1); }

int distance(std::string_view a, std::string_view b) {
    return varstr_levenshtein(a.data(), static_cast<int>(a.size()), b.data(),
                              static_cast<int>(b.size()), 1, 1, 1, true);
}

// Keeps the id that is nearest to a misspelt name.
class NearMatch {
public:
    explicit NearMatch(std::string_view name) : wanted_(folded(name)) {}

    void consider(std::string_view id) {
        // "Etc/GMT+1" is no better than a guess for "Etc/GMT+13".
        if (std::any_of(id.begin(), id.end(), timetable::is_digit)) {
            return;
        }
        const ZoneName candidate = folded(id);
        const std::string_view whole = wanted_.data();
        const std::string_view city = last_component(whole);
        // The right city under no region, or the wrong one, is as good as one slip.
        const int slips = std::min(slips_between(whole, candidate.data()),
                                   slips_between(city, last_component(candidate.data())) + 1);
        // Ties must not depend on the order of the list.
        const std::tuple rank(slips, distance(whole, candidate.data()), id);
        if (slips < kTooFar && rank < std::tuple(slips_, distance_, best()) && load_zone(id)) {
            std::tie(slips_, distance_, std::ignore) = rank;
            best_ = {};
            std::copy_n(id.begin(), std::min(id.size(), kLongestZoneName), best_.begin());
        }
    }

    std::string_view best() const { return best_.data(); }

private:
    static constexpr int kTooFar = 100;

    static int slips_between(std::string_view typed, std::string_view id) {
        const int slips = distance(typed, id);
        return slips <= std::min(3, static_cast<int>(typed.size()) / 3) ? slips : kTooFar;
    }

    ZoneName wanted_;
    ZoneName best_ = {};
    int slips_ = kTooFar;
    int distance_ = 0;
};

// ICU's list of names takes a millisecond to read. PostgreSQL's takes a hundred or more.
void consider_iana_ids(NearMatch& match) {
    UErrorCode status = U_ZERO_ERROR;
    UEnumeration* ids = ucal_openTimeZones(&status);
    while (const char* id = uenum_next(ids, nullptr, &status)) {
        match.consider(id);
    }
    uenum_close(ids);
}

// Accents and pasted no-break spaces each count as one slip.
ZoneName ascii_only(std::string_view name) {
    ZoneName result = {};
    for (size_t length = 0; !name.empty() && length < kLongestZoneName; length++) {
        result[length] = timetable::is_ascii(name[0]) ? name[0] : '?';
        name = tail(name, pg_encoding_mblen(GetDatabaseEncoding(), name.data()));
    }
    return result;
}

}  // namespace

const char* zone_hint(std::string_view name) {
    if (name.empty() || name.size() > kLongestZoneName || starts_with(name, "Etc/GMT")) {
        return kGeneralHint;
    }
    if (const char* hint = offset_hint(name)) {
        return hint;
    }
    for (const auto& [abbreviation, place] : kAbbreviations) {
        if (same_word(name, abbreviation)) {
            return psprintf("An abbreviation is not a zone. Perhaps you meant \"%s\".", place);
        }
    }
    NearMatch match(ascii_only(name).data());
    consider_iana_ids(match);
    for (const ZoneName& id : windows_ids()) {
        match.consider(id.data());
    }
    return match.best().empty() ? kGeneralHint
                                : psprintf("Perhaps you meant \"%s\".", match.best().data());
}

}  // namespace recur::pg
