#include "timetable/rule/parse.h"

#include "timetable/rule/grammar.h"
#include "timetable/rule/lines.h"

namespace recur::timetable {
namespace {

constexpr std::string_view kShape =
    "A rule looks like \"DTSTART:20270108T090000 RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=FR\".";
constexpr std::string_view kLinesToKeep =
    "Of a calendar file, keep only the event's DTSTART, RRULE and EXDATE lines.";
constexpr int kMostWeeks = 53;

std::optional<int> number_of(std::string_view text) {
    const auto number = take_number(text);
    return text.empty() ? number : std::nullopt;
}

std::optional<int> signed_number_of(std::string_view text) {
    const bool negative = starts_with(text, "-");
    const auto size = number_of(tail(text, negative || starts_with(text, "+")));
    return size && negative ? -*size : size;
}

// 20270108, 20270108T090000 or 20270108T090000Z.
Moment moment_of(std::string_view text) {
    const bool utc = text.size() == 16 && to_lower(text.back()) == 'z';
    const bool has_time = (text.size() == 15 || utc) && to_lower(text[8]) == 't';
    const auto date = number_of(head(text, 8));
    const auto time = has_time ? number_of(head(tail(text, 9), 6)) : 0;
    if (!date || !time || (!has_time && text.size() != 8)) {
        return {};
    }
    const int year = *date / 10000, month = *date / 100 % 100, day = *date % 100;
    const int hour = *time / 10000, minute = *time / 100 % 100, second = *time % 100;
    if (year < 1 || month < 1 || month > 12 || day < 1 || day > Month(year, month).length() ||
        hour > 23 || minute > 59 || second > 59) {
        return {};
    }
    return {Month(year, month).day_at(day) * kSecondsPerDay + (hour * 3600 + minute * 60 + second),
            utc        ? Moment::kUtc
            : has_time ? Moment::kLocal
                       : Moment::kDate};
}

// As take_until(), but a separator between double quotes does not count.
std::string_view take_unquoted(std::string_view& text, char separator) {
    size_t length = 0;
    for (bool quoted = false; length < text.size() && (quoted || text[length] != separator);) {
        quoted ^= text[length++] == '"';
    }
    const std::string_view taken = head(text, length);
    text = tail(text, length + 1);
    return taken;
}

// Each step returns false once it has written the refusal.
class Parser {
public:
    Parser(Rule& rule, RuleRefusal& refusal) : rule_(rule), refusal_(refusal) {}

    bool read(std::string_view lines) {
        while (!lines.empty()) {
            if (!read_line(take_until(lines, '\n'))) {
                return false;
            }
        }
        settle_exclusions();
        return check_parts();
    }

private:
    template <typename... Pieces>
    bool refuse(std::string_view hint, Pieces... detail) {
        (refusal_.detail << ... << detail);
        refusal_.hint = hint;
        return false;
    }

    bool given(Part part) const { return has(given_, part); }

    void settle_exclusions() {
        if (same_word(rule_.exclusion_zone.view(), rule_.start_zone.view())) {
            rule_.exclusion_zone.set("");
            for (int i = 0; i < rule_.exclusion_count; i++) {
                if (Moment& excluded = rule_.exclusions[i]; excluded.form == Moment::kElsewhere) {
                    excluded.form = Moment::kLocal;
                }
            }
        }
        rule_.sort_exclusions();
    }

    bool read_line(std::string_view line) {
        const std::string_view name = leading_letters(line);
        std::string_view rest = tail(line, name.size());
        if (starts_with(rest, "=")) {
            return read_parts(line);
        }
        const bool has_value = contains(rest, ':');
        const std::string_view parameters = take_unquoted(rest, ':');
        const int property = index_of(kPropertyNames, name).value_or(-1);
        if (property == kExtraDateLine || property == kExclusionRuleLine) {
            return refuse(property == kExtraDateLine
                              ? "For a run at one more time, use recur.enqueue with run_at."
                              : "List the dates in EXDATE, or close them in a calendar.",
                          kPropertyNames[property], " is not supported.");
        }
        if (property < 0 || property > kExclusionLine ||
            !(parameters.empty() || parameters[0] == ';')) {
            const bool is_other_line = property > kExclusionLine || starts_with(line, "X-");
            return refuse(is_other_line ? kLinesToKeep : kShape,
                          "A line is DTSTART, RRULE or EXDATE, not \"", line, "\".");
        }
        if (property == kRuleLine) {
            return has_value ? read_rule_parameters(parameters) && read_parts(rest)
                             : refuse(kShape, "RRULE must be followed by a colon.");
        }
        return read_dates(static_cast<Property>(property), parameters, rest);
    }

    // None of those that are allowed changes the meaning.
    bool read_rule_parameters(std::string_view parameters) {
        for (parameters = tail(parameters, 1); !parameters.empty();) {
            const std::string_view parameter = take_unquoted(parameters, ';');
            if (!starts_with(parameter, "X-") && !same_word(parameter, "VALUE=RECUR")) {
                return refuse(kShape, "RRULE does not take \"", parameter, "\" before its colon.");
            }
        }
        return true;
    }

    bool read_dates(Property property, std::string_view parameters, std::string_view values) {
        const std::string_view name = kPropertyNames[property];
        std::string_view zone;
        bool whole_days = false;
        for (parameters = tail(parameters, 1); !parameters.empty();) {
            std::string_view value = take_unquoted(parameters, ';');
            const std::string_view key = take_until(value, '=');
            if (same_word(key, "TZID")) {
                if (!read_zone(value, zone)) {
                    return false;
                }
            } else if (same_word(key, "VALUE")) {
                whole_days = same_word(value, "DATE");
                if (!whole_days && !same_word(value, "DATE-TIME")) {
                    return refuse("Leave VALUE out.", name, " cannot have VALUE=", value, ".");
                }
            } else if (!starts_with(key, "X-")) {
                return refuse(kShape, name, " takes TZID and VALUE, not \"", key, "\".");
            }
        }
        do {
            Moment moment;
            if (!read_moment(
                    name,
                    property == kStartLine ? take_until(values, '\n') : take_until(values, ','),
                    moment)) {
                return false;
            }
            if (!zone.empty() && moment.form == Moment::kUtc) {
                return refuse("Leave out one of them.", name, " has both a TZID and a Z.");
            }
            if (whole_days && moment.form != Moment::kDate) {
                return refuse("Leave VALUE out.", name, " has both VALUE=DATE and a time.");
            }
            if (!(property == kStartLine ? set_start(moment, zone) : add_exclusion(moment, zone))) {
                return false;
            }
        } while (!values.empty());
        start_is_a_day_ |= whole_days && property == kStartLine;
        return true;
    }

    bool read_zone(std::string_view id, std::string_view& zone) {
        if (id.size() >= 2 && id.front() == '"' && id.back() == '"') {
            id = head(tail(id, 1), id.size() - 2);
        }
        const bool plain = std::all_of(id.begin(), id.end(), [](char c) {
            return is_letter(c) || is_digit(c) || contains("/_+-.() ", c);
        });
        if (!plain || id.empty() || id.size() > ZoneId::kLongest || trim(id) != id) {
            return refuse("Use an IANA id such as \"America/New_York\", or a Windows id.",
                          "TZID \"", id, "\" is not the id of a time zone.");
        }
        zone = id;
        return true;
    }

    bool read_moment(std::string_view name, std::string_view text, Moment& moment) {
        moment = moment_of(text);
        return moment ||
               refuse(
                   "Write a date as 20270108, a time as 20270108T090000, or one in UTC as "
                   "20270108T090000Z.",
                   name, " takes a real date or time, not \"", text, "\".");
    }

    bool set_start(Moment start, std::string_view zone = {}) {
        if (rule_.start) {
            return refuse("Keep one of them.", "DTSTART is given twice.");
        }
        rule_.start_zone.set(zone);
        rule_.start = {start.seconds, start.form == Moment::kUtc ? Moment::kUtc : Moment::kLocal};
        return true;
    }

    bool add_exclusion(Moment excluded, std::string_view zone) {
        if (rule_.exclusion_count == kMaxExclusions) {
            return refuse("Close the dates in a calendar instead.", "EXDATE takes at most ",
                          kMaxExclusions, " dates.");
        }
        if (!zone.empty() && excluded.form == Moment::kLocal) {
            const std::string_view earlier = rule_.exclusion_zone.view();
            if (!earlier.empty() && !same_word(earlier, zone)) {
                return refuse("Use one of them, and give the other times in UTC with a Z.",
                              "EXDATE has two TZIDs, \"", earlier, "\" and \"", zone, "\".");
            }
            rule_.exclusion_zone.set(zone);
            excluded.form = Moment::kElsewhere;
        }
        rule_.exclusions[rule_.exclusion_count++] = excluded;
        return true;
    }

    bool read_parts(std::string_view parts) {
        if (has_rule_line_) {
            return refuse("Make a schedule for each rule.", "There is more than one RRULE.");
        }
        has_rule_line_ = true;
        while (!parts.empty()) {
            std::string_view value = take_until(parts, ';');
            if (value.empty()) {
                continue;
            }
            const std::string_view name = take_until(value, '=');
            if (!read_part(name, value)) {
                return false;
            }
        }
        return true;
    }

    bool read_part(std::string_view name, std::string_view value) {
        const auto index = index_of(kPartNames, name);
        if (!index) {
            return read_other_part(name, value);
        }
        const auto part = static_cast<Part>(*index);
        if (given(part)) {
            return refuse("Give each part once, with commas between its values.", kPartNames[part],
                          " is given twice.");
        }
        given_ |= bit(part);
        if (part == kUntil) {
            return read_moment("UNTIL", value, rule_.until);
        }
        if (part < kByMonth || part == kWeekStart) {
            return read_value(part, value);
        }
        do {
            if (!read_value(part, take_until(value, ','))) {
                return false;
            }
        } while (!value.empty());
        return true;
    }

    bool read_other_part(std::string_view name, std::string_view value) {
        // Some libraries write the start as a part of the rule.
        if (Moment start; same_word(name, "DTSTART")) {
            return read_moment("DTSTART", value, start) && set_start(start);
        }
        if (same_word(name, "RSCALE") || same_word(name, "SKIP")) {
            return refuse("Rules follow the Gregorian calendar, and skip a day that a month lacks.",
                          "RSCALE and SKIP are not supported.");
        }
        return refuse(
            "The parts are FREQ, INTERVAL, COUNT, UNTIL, BYMONTH, BYWEEKNO, BYYEARDAY, BYMONTHDAY, "
            "BYDAY, BYHOUR, BYMINUTE, BYSECOND, BYSETPOS and WKST.",
            "There is no part \"", name, "\".");
    }

    bool read_value(Part part, std::string_view value) {
        switch (part) {
            case kFreq:
                if (const auto frequency = index_of(kFrequencyNames, value)) {
                    rule_.frequency = static_cast<Frequency>(*frequency);
                    return true;
                }
                return refuse_value(part, value,
                                    "SECONDLY, MINUTELY, HOURLY, DAILY, WEEKLY, MONTHLY or YEARLY");
            case kWeekStart:
                rule_.week_start = index_of(kDayCodes, value).value_or(-1);
                return rule_.week_start >= 0 ||
                       refuse_value(part, value, "MO, TU, WE, TH, FR, SA or SU");
            case kInterval:
                return read_number(part, value, 1, kMaxNumber, rule_.interval);
            case kCount:
                return read_number(part, value, 1, kMaxNumber, rule_.count);
            case kByMonth:
                return add_number(part, value, 1, 12, rule_.months);
            case kByHour:
                return add_number(part, value, 0, 23, rule_.hours);
            case kByMinute:
                return add_number(part, value, 0, 59, rule_.minutes);
            case kBySecond:
                return add_number(part, value, 0, 59, rule_.seconds);
            case kByWeekNo:
                return add_ordinal(part, value, kMostWeeks, rule_.weeks);
            case kByYearDay:
                return add_ordinal(part, value, Ordinals::kLargest, rule_.year_days);
            case kByMonthDay:
                return add_ordinal(part, value, 31, rule_.month_days);
            case kBySetPos:
                return add_ordinal(part, value, Ordinals::kLargest, rule_.positions);
            default:
                return add_weekday(value);
        }
    }

    template <typename... Pieces>
    bool refuse_value(Part part, std::string_view value, Pieces... takes) {
        return refuse(
            contains(value, ' ') ? "Put \";\" between parts, and \",\" between values." : kShape,
            kPartNames[part], " takes ", takes..., ", not \"", value, "\".");
    }

    bool read_number(Part part, std::string_view value, int min, int max, int& number) {
        number = number_of(value).value_or(-1);
        return (number >= min && number <= max) ||
               refuse_value(part, value, "a number from ", min, " to ", max);
    }

    bool add_number(Part part, std::string_view value, int min, int max, Bits& set) {
        int number;
        if (!read_number(part, value, min, max, number)) {
            return false;
        }
        set |= bit(number);
        return true;
    }

    bool add_ordinal(Part part, std::string_view value, int max, Ordinals& set) {
        const int n = signed_number_of(value).value_or(0);
        if (n == 0 || n > max || n < -max) {
            return refuse_value(part, value, "a number from 1 to ", max, " or from -1 to ", -max);
        }
        set.add(n);
        return true;
    }

    bool add_weekday(std::string_view value) {
        const std::string_view digits = head(value, std::max<size_t>(value.size(), 2) - 2);
        const auto day = index_of(kDayCodes, tail(value, digits.size()));
        const int n = signed_number_of(digits).value_or(0);
        if (!day || (!digits.empty() && (n == 0 || n > kMostWeeks || n < -kMostWeeks))) {
            return refuse_value(kByDay, value,
                                "MO, TU, WE, TH, FR, SA or SU, perhaps numbered as in 2MO or -1FR");
        }
        if (n == 0) {
            rule_.weekdays |= bit(*day);
        } else {
            rule_.numbered_weekdays |= bit(*day);
            (n > 0 ? rule_.nth : rule_.nth_last)[*day] |= bit(n > 0 ? n : -n);
        }
        return true;
    }

    bool refuse_with_frequency(std::string_view what, std::string_view hint) {
        return refuse(hint, what, " cannot be used with FREQ=", kFrequencyNames[rule_.frequency],
                      ".");
    }

    // What RFC 5545 forbids in section 3.3.10.
    bool check_parts() {
        const Frequency frequency = rule_.frequency;
        if (!given(kFreq)) {
            return refuse(kShape, has_rule_line_ ? "FREQ is missing." : "There is no RRULE.");
        }
        if (given(kCount) && given(kUntil)) {
            return refuse("Keep one of them. A schedule can have an ends_at besides.",
                          "COUNT and UNTIL cannot both be given.");
        }
        if (given(kByWeekNo) && frequency != kYearly) {
            return refuse_with_frequency("BYWEEKNO", "Use FREQ=YEARLY.");
        }
        if (given(kByYearDay) && frequency >= kDaily && frequency != kYearly) {
            return refuse_with_frequency("BYYEARDAY", "Use FREQ=YEARLY.");
        }
        if (given(kByMonthDay) && frequency == kWeekly) {
            return refuse_with_frequency("BYMONTHDAY", "Use FREQ=MONTHLY.");
        }
        if (rule_.numbered_weekdays && frequency < kMonthly) {
            return refuse_with_frequency("A numbered BYDAY",
                                         "Use FREQ=MONTHLY or FREQ=YEARLY, or drop the number.");
        }
        if (given(kByWeekNo) && (rule_.numbered_weekdays || !given(kByDay))) {
            return refuse("Name the days of those weeks, as in BYDAY=MO.",
                          "BYWEEKNO needs a BYDAY without numbers.");
        }
        if (given(kBySetPos) && !(given_ & between(kByMonth, kBySecond))) {
            return refuse("Give it a set to pick from, as in BYDAY=MO,TU,WE,TH,FR.",
                          "BYSETPOS needs another BY part.");
        }
        if (const Bits times = given_ & between(kByHour, kBySecond); times && start_is_a_day_) {
            return refuse("Give DTSTART a time, as in DTSTART:20270108T090000.",
                          kPartNames[lowest(times)], " cannot be used with DTSTART;VALUE=DATE.");
        }
        return true;
    }

    Rule& rule_;
    RuleRefusal& refusal_;
    Bits given_ = 0;
    bool has_rule_line_ = false;
    bool start_is_a_day_ = false;
};

}  // namespace

bool is_rule(std::string_view text) {
    const std::string_view word = leading_letters(trim(text));
    if (index_of(kPropertyNames, word) || index_of(kPartNames, word)) {
        return true;
    }
    for (text = head(text, kMaxRuleBytes); !text.empty(); text.remove_prefix(1)) {
        if (starts_with(text, "FREQ=")) {
            return true;
        }
    }
    return false;
}

bool parse_rule(std::string_view text, Rule& rule, RuleRefusal& refusal) {
    bool too_long = text.size() > kMaxRuleBytes;
    if (!too_long) {
        Text lines;
        unfold(text, lines);
        if (!Parser(rule, refusal).read(lines.view())) {
            // The detail quotes the part that was refused.
            const std::string_view detail = refusal.detail.view();
            if (refusal.hint != kLinesToKeep &&
                !std::all_of(detail.begin(), detail.end(), is_ascii)) {
                refusal.hint =
                    "The text holds a character that is not ASCII, such as a no-break space.";
            }
            return false;
        }
        // What is accepted must be accepted again in its canonical form, which is a little longer.
        too_long = text.size() > kMaxRuleBytes / 2 && canonical(rule).view().size() > kMaxRuleBytes;
    }
    if (too_long) {
        refusal.detail << "The rule is longer than " << static_cast<int>(kMaxRuleBytes)
                       << " bytes.";
        refusal.hint = starts_with(trim(text), "BEGIN")
                           ? kLinesToKeep
                           : "A long list of dates belongs in a calendar.";
    }
    return !too_long;
}

}  // namespace recur::timetable
