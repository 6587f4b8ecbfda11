#include "timetable/cron/parse.h"

namespace recur::timetable {
namespace {

constexpr int kMaxDayOffset = 30;
constexpr int kMaxWeekNumber = 5;

// The first fault is the one reported.
void refuse(Parsed& parsed, Problem problem, Field field, std::string_view part) {
    if (parsed.ok()) {
        parsed.refusal = {problem, field, part, parsed.refusal.field_count};
    }
}

// The values of "first-last/step".
Bits run_of(const FieldRange& range, int first, int last, int step) {
    const Bits along = kMultiples[std::min(step, 60)];
    if (first <= last) {
        return along << first & between(first, last);
    }
    // Value v of the second lap is v + cycle - first places along the run.
    const Bits second_lap = along >> (range.cycle - first);
    return (along << first & between(first, range.max)) | (second_lap & between(range.min, last));
}

// Reads one field, a comma list of parts, in a single pass. It is a template so that the field's
// range and its special forms are settled at compile time.
template <Field field>
class FieldParser {
public:
    FieldParser(std::string_view word, Parsed& parsed, WideSteps* wide_steps)
        : word_(word), rest_(word), parsed_(parsed), wide_steps_(wide_steps) {}

    // Returns the plain values, and puts the L, W and # forms straight into the Cron.
    Bits read() {
        do {
            from_part_ = rest_;
            const Problem problem = at_part_end() ? Problem::empty_part : read_part();
            if (problem != Problem::none) {
                refuse(parsed_, problem, field, problem == Problem::empty_part ? word_ : part());
                break;
            }
        } while (take(','));
        return values_;
    }

private:
    static constexpr FieldRange kRange = kFields[field];

    static bool in_range(int value) { return value >= kRange.min && value <= kRange.max; }

    std::string_view part() const { return head(from_part_, from_part_.find(',')); }
    bool at_part_end() const { return rest_.empty() || rest_.front() == ','; }

    bool take(char c) {
        if (rest_.empty() || (is_letter(c) ? to_lower(rest_.front()) : rest_.front()) != c) {
            return false;
        }
        rest_.remove_prefix(1);
        return true;
    }

    std::optional<int> take_value() {
        if (const auto number = take_number(rest_); number || field < kMonth) {
            return number;
        }
        uses_name_ = true;
        const auto [value, length] = leading_name(field, rest_);
        rest_.remove_prefix(length);
        return value && (length == 3 || length == full_name(field, *value).size()) ? value
                                                                                   : std::nullopt;
    }

    Problem read_part() {
        std::optional<int> first = kRange.min;
        std::optional<int> last = kRange.max;
        if (field == kDayOfMonth && (take('l') || take('$'))) {
            return read_last_day();
        }
        if (!take('*')) {
            if (first = take_value(); !first) {
                return Problem::malformed;
            }
            if (at_part_end()) {
                last = first;
            } else if (take('-')) {
                last = take_value();
            } else if (rest_.front() != '/') {
                return read_day_suffix(*first);
            }
        }
        const std::optional<int> step = take('/') ? take_number(rest_) : 1;
        return last && step && at_part_end() ? add_run(*first, *last, *step) : Problem::malformed;
    }

    Problem add_run(int first, int last, int step) {
        if (uses_name_ && !parsed_.extended) {
            return Problem::needs_extended;
        }
        if (!in_range(first) || !in_range(last)) {
            return Problem::out_of_range;
        }
        if (step == 0) {
            return Problem::zero_step;
        }
        if (first > last && !parsed_.extended) {
            return Problem::reversed_range;
        }
        if (step > kRange.cycle && wide_steps_) {
            (*wide_steps_)[field] = {part(), first, step};
        }
        values_ |= run_of(kRange, first, last, step);
        return Problem::none;
    }

    // What follows "L": nothing, "W" or "-n".
    Problem read_last_day() {
        if (take('w')) {
            parsed_.cron.weekdays_nearest |= bit(kLastDay);
            return end_extended_part();
        }
        const std::optional<int> offset = take('-') ? take_number(rest_) : 0;
        if (!offset) {
            return Problem::malformed;
        }
        if (*offset > kMaxDayOffset) {
            return Problem::bad_day_offset;
        }
        parsed_.cron.days_before_last |= bit(*offset);
        return end_extended_part();
    }

    // What follows the day in "15W", "5L" and "1#2".
    Problem read_day_suffix(int day) {
        if (!in_range(day)) {
            return Problem::out_of_range;
        }
        if (field == kDayOfMonth && take('w')) {
            parsed_.cron.weekdays_nearest |= bit(day);
        } else if (field == kDayOfWeek && take('l')) {
            parsed_.cron.last_weekdays |= bit(day % 7);
        } else if (field == kDayOfWeek && take('#')) {
            const int week = take_number(rest_).value_or(0);
            if (week < 1 || week > kMaxWeekNumber) {
                return Problem::bad_week_number;
            }
            parsed_.cron.nth_weekdays |= bit(7 * (week - 1) + day % 7);
        } else {
            return Problem::malformed;
        }
        return end_extended_part();
    }

    Problem end_extended_part() const {
        if (!at_part_end()) {
            return Problem::malformed;
        }
        return parsed_.extended ? Problem::none : Problem::needs_extended;
    }

    const std::string_view word_;
    std::string_view rest_;
    std::string_view from_part_;
    Parsed& parsed_;
    WideSteps* const wide_steps_;
    Bits values_ = 0;
    bool uses_name_ = false;
};

// An unrestricted day field has no values.
template <Field field>
Bits read_field(std::string_view word, Parsed& parsed, WideSteps* wide_steps) {
    constexpr bool kIsDay = field == kDayOfMonth || field == kDayOfWeek;
    if (word.size() == 1 && word[0] == '*') {
        return kIsDay ? 0 : between(kFields[field].min, kFields[field].max);
    }
    if (kIsDay && word.size() == 1 && word[0] == '?') {
        if (!parsed.extended) {
            refuse(parsed, Problem::needs_extended, field, word);
        }
        return 0;
    }
    return FieldParser<field>(word, parsed, wide_steps).read();
}

[[gnu::flatten]] void read_fields(std::string_view text, Parsed& parsed, WideSteps* wide_steps) {
    std::array<std::string_view, kFieldCount> words;
    int count = 0;
    for (auto word = take_word(text); !word.empty(); word = take_word(text), count++) {
        if (count < kFieldCount) {
            words[count] = word;
        }
    }
    parsed.refusal.field_count = count;
    if (count != kFieldCount && count != kFieldCount - 1) {
        parsed.refusal.problem = count == 0 ? Problem::empty : Problem::field_count;
        return;
    }

    Cron& cron = parsed.cron;
    const std::string_view* word = words.data();
    cron.seconds = count == kFieldCount ? read_field<kSecond>(*word++, parsed, wide_steps) : bit(0);
    cron.minutes = read_field<kMinute>(*word++, parsed, wide_steps);
    cron.hours = read_field<kHour>(*word++, parsed, wide_steps);
    cron.days = read_field<kDayOfMonth>(*word++, parsed, wide_steps);
    cron.months = read_field<kMonth>(*word++, parsed, wide_steps);
    const Bits weekdays = read_field<kDayOfWeek>(*word, parsed, wide_steps);
    cron.weekdays = (weekdays | weekdays >> 7) & kAllWeekdays;
    if (!cron.days && !cron.weekdays && !cron.has_special_days()) {
        cron.days = kAllDays;
    }
}

// What follows "every".
Refusal read_period(std::string_view text, Cron& cron) {
    const Refusal refusal = {Problem::bad_period, kSecond, trim(text)};
    std::string_view number = take_word(text);
    const std::string_view word = take_word(text);
    const int count = take_number(number).value_or(0);
    if (count < 1 || count > kMaxNumber || !number.empty() || !trim(text).empty()) {
        return refusal;
    }
    for (const Unit& unit : kUnits) {
        if (same_word(word, unit.plural) || same_word(word, unit.singular())) {
            cron.period = int64_t{count} * unit.seconds;
            return {};
        }
    }
    return refusal;
}

bool take_keyword(std::string_view& text, std::string_view keyword) {
    std::string_view rest = text;
    if (!same_word(take_word(rest), keyword)) {
        return false;
    }
    text = rest;
    return true;
}

// The canonical form of text at the limit is two bytes past it, and must still be read.
bool is_within_limit(std::string_view text) {
    if (text.size() <= kMaxCronBytes) {
        return true;
    }
    std::string_view fields = text;
    take_keyword(fields, kExtended);
    return text.size() <= kMaxCronBytes + 2 && take_word(fields) == "0" &&
           canonical(text).view() == text;
}

}  // namespace

Parsed parse(std::string_view text, WideSteps* wide_steps) {
    Parsed parsed;
    if (!is_within_limit(text)) {
        parsed.refusal.problem = Problem::too_long;
        return parsed;
    }
    text = trim(text);
    if (!text.empty() && is_letter(text.front())) {
        parsed.extended = take_keyword(text, kExtended);
        if (parsed.extended && take_keyword(text, "every")) {
            parsed.refusal = read_period(text, parsed.cron);
            return parsed;
        }
        text = trim(text);
    }
    if (!text.empty() && text.front() == '@') {
        const Macro* macro = find_macro(text);
        if (!macro || !parsed.extended) {
            parsed.refusal = {parsed.extended ? Problem::unknown_macro : Problem::strict_macro,
                              kSecond, text};
            return parsed;
        }
        text = macro->fields;
    }
    read_fields(text, parsed, wide_steps);
    return parsed;
}

Text canonical(std::string_view text) {
    Text result;
    if (take_keyword(text, kExtended)) {
        result << kExtended << ' ';
    }
    int count = 0;
    for (std::string_view rest = text; !take_word(rest).empty();) {
        count++;
    }
    if (count == kFieldCount - 1) {
        result << "0 ";
    }
    for (int i = 0; i < count; i++) {
        result << (i > 0 ? " " : "") << take_word(text);
    }
    return result;
}

}  // namespace recur::timetable
