#include "pg/zone_hint.h"

#include <unicode/ucal.h>

#include "pg/excerpt.h"
#include "pg/zone_names.h"
#include "timetable/cron/grammar.h"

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

// Large cities that people look for, and that have no id of their own.
constexpr std::array<std::pair<std::string_view, const char*>, 20> kCities = {{
    {"mumbai", "Asia/Kolkata"},
    {"delhi", "Asia/Kolkata"},
    {"new_delhi", "Asia/Kolkata"},
    {"bangalore", "Asia/Kolkata"},
    {"bengaluru", "Asia/Kolkata"},
    {"chennai", "Asia/Kolkata"},
    {"beijing", "Asia/Shanghai"},
    {"shenzhen", "Asia/Shanghai"},
    {"osaka", "Asia/Tokyo"},
    {"abu_dhabi", "Asia/Dubai"},
    {"munich", "Europe/Berlin"},
    {"frankfurt", "Europe/Berlin"},
    {"milan", "Europe/Rome"},
    {"boston", "America/New_York"},
    {"miami", "America/New_York"},
    {"atlanta", "America/New_York"},
    {"dallas", "America/Chicago"},
    {"houston", "America/Chicago"},
    {"seattle", "America/Los_Angeles"},
    {"san_francisco", "America/Los_Angeles"},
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

constexpr std::string_view kSeparators = "/_-.";

// Whether they differ only in separators. A "?" stands for any one character.
bool same_letters(std::string_view typed, std::string_view id) {
    while (true) {
        typed = tail(typed, typed.find_first_not_of(kSeparators));
        if (!starts_with(typed, "?")) {
            id = tail(id, id.find_first_not_of(kSeparators));
        }
        if (typed.empty() || id.empty() || (typed[0] != id[0] && typed[0] != '?')) {
            return typed.empty() && id.empty();
        }
        typed.remove_prefix(1);
        id.remove_prefix(1);
    }
}

bool has_two_letters_swapped(std::string_view typed, std::string_view word) {
    const size_t at =
        std::mismatch(typed.begin(), typed.end(), word.begin(), word.end()).first - typed.begin();
    return typed.size() == word.size() && at + 1 < word.size() && typed[at] == word[at + 1] &&
           typed[at + 1] == word[at] && tail(typed, at + 2) == tail(word, at + 2);
}

// Names of different places are often close: Mumbai and Dubai, Iraq and Iran. So a short word gets
// no wrong letter, only a long one gets two, and the first letter must be right.
bool is_typo_of_word(std::string_view typed, std::string_view word) {
    const int allowed = word.size() >= 10 ? 2 : word.size() >= 5 ? 1 : 0;
    return has_two_letters_swapped(typed, word) ||
           (timetable::head(typed, 1) == timetable::head(word, 1) &&
            distance(typed, word) <= allowed);
}

std::string_view take_component(std::string_view& name) {
    const std::string_view word = timetable::head(name, name.find_first_of(kSeparators));
    name = tail(name, name.find_first_not_of(kSeparators, word.size()));
    return word;
}

bool is_typo_of(std::string_view typed, std::string_view id) {
    if (same_letters(typed, id)) {
        return true;
    }
    while (!typed.empty() && !id.empty()) {
        if (!is_typo_of_word(take_component(typed), take_component(id))) {
            return false;
        }
    }
    return typed.empty() && id.empty();
}

// "US/Central" says nothing about "Europe/Central".
bool names_one_place(std::string_view last) {
    for (const std::string_view word :
         {"central", "eastern", "mountain", "pacific", "atlantic", "north", "south", "east", "west",
          "general", "continental", "victoria"}) {
        if (last == word) {
            return false;
        }
    }
    return true;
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
        if (!resembles(candidate.data())) {
            return;
        }
        // Ties must not depend on the order of the list.
        const int slips = distance(wanted_.data(), candidate.data());
        if (std::tuple(slips, id) < std::tuple(slips_, best()) && load_zone(id)) {
            slips_ = slips;
            best_ = {};
            std::copy_n(id.begin(), std::min(id.size(), kLongestZoneName), best_.begin());
        }
    }

    std::string_view best() const { return best_.data(); }

private:
    // A city may be misspelt or under the wrong region, but not both.
    bool resembles(std::string_view id) const {
        const std::string_view whole = wanted_.data();
        const std::string_view city = last_component(id);
        return is_typo_of(whole, id) ||
               (names_one_place(city) &&
                (is_typo_of(whole, city) || same_letters(last_component(whole), city)));
    }

    ZoneName wanted_;
    ZoneName best_ = {};
    int slips_ = INT_MAX;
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

// An accent or a pasted no-break space becomes one "?".
ZoneName ascii_only(std::string_view name) {
    ZoneName result = {};
    for (size_t length = 0; !name.empty() && length < kLongestZoneName; length++) {
        result[length] = timetable::is_ascii(name[0]) ? name[0] : '?';
        name = tail(name, pg_encoding_mblen(likely_encoding(), name.data()));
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
    const ZoneName lower_case = folded(name);
    for (const auto& [city, zone] : kCities) {
        if (last_component(lower_case.data()) == city) {
            return psprintf("That city keeps the time of \"%s\".", zone);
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
