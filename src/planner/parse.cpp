#include "planner/parse.h"

namespace recur::planner {
namespace {

constexpr int kMaxDayOffset = 30;
constexpr int kMaxWeekNumber = 5;

// Reads one field: a comma list of parts. Plain values are collected in values(), and the L, W and
// # forms go straight into the Cron.
class FieldParser {
public:
    FieldParser(Field field, bool extended, Cron& cron, WideSteps* wide_steps)
        : field_(field),
          range_(kFields[field]),
          extended_(extended),
          cron_(cron),
          wide_steps_(wide_steps) {}

    Problem read(std::string_view text) {
        rest_ = text;
        do {
            from_part_ = rest_;
            if (at_part_end()) {
                return Problem::empty_part;
            }
            if (const Problem problem = read_part(); problem != Problem::none) {
                return problem;
            }
        } while (take(','));
        return Problem::none;
    }

    Bits values() const { return values_; }
    std::string_view part() const { return head(from_part_, from_part_.find(',')); }

private:
    bool at_part_end() const { return rest_.empty() || rest_.front() == ','; }

    bool take(char c) {
        if (rest_.empty() || to_lower(rest_.front()) != c) {
            return false;
        }
        rest_.remove_prefix(1);
        return true;
    }

    bool in_range(int value) const { return value >= range_.min && value <= range_.max; }

    std::optional<int> named(std::string_view word) const {
        const auto value = value_abbreviated(field_, word);
        const bool exact =
            value && (word.size() == 3 || word.size() == full_name(field_, *value).size());
        return exact ? value : std::nullopt;
    }

    std::optional<int> take_value() {
        if (const auto number = take_number(rest_)) {
            return number;
        }
        std::string_view word = leading_letters(rest_);
        if (!word.empty() && !named(word) && to_lower(word.back()) == 'l') {  // "FRIL"
            word.remove_suffix(1);
        }
        rest_.remove_prefix(word.size());
        uses_name_ = true;
        return named(word);
    }

    Problem read_part() {
        if (take('*')) {
            return read_step(range_.min, range_.max);
        }
        if (field_ == kDayOfMonth && (take('l') || take('$'))) {
            return read_last_day();
        }
        const auto first = take_value();
        if (!first) {
            return Problem::malformed;
        }
        if (take('-')) {
            const auto last = take_value();
            return last ? read_step(*first, *last) : Problem::malformed;
        }
        if (at_part_end()) {
            return read_step(*first, *first);
        }
        return rest_.front() == '/' ? read_step(*first, range_.max) : read_day_suffix(*first);
    }

    Problem read_step(int first, int last) {
        const std::optional<int> step = take('/') ? take_number(rest_) : 1;
        if (!step || !at_part_end()) {
            return Problem::malformed;
        }
        if (uses_name_ && !extended_) {
            return Problem::needs_extended;
        }
        if (!in_range(first) || !in_range(last)) {
            return Problem::out_of_range;
        }
        if (*step == 0) {
            return Problem::zero_step;
        }
        if (first > last && !extended_) {
            return Problem::reversed_range;
        }
        if (wide_steps_ && *step > range_.cycle) {
            (*wide_steps_)[field_] = {part(), first, *step};
        }
        add_run(first, last, *step);
        return Problem::none;
    }

    void add_run(int first, int last, int step) {
        if (step == 1 && first <= last) {
            values_ |= between(first, last);
            return;
        }
        const int end = first <= last ? last : last + range_.cycle;
        for (int value = first; value <= end; value += step) {
            values_ |= bit(value > range_.max ? value - range_.cycle : value);
        }
    }

    // What follows "L": nothing, "W" or "-n".
    Problem read_last_day() {
        if (take('w')) {
            cron_.weekdays_nearest |= bit(kLastDay);
            return end_extended_part();
        }
        const std::optional<int> offset = take('-') ? take_number(rest_) : 0;
        if (!offset) {
            return Problem::malformed;
        }
        if (*offset > kMaxDayOffset) {
            return Problem::bad_day_offset;
        }
        cron_.days_before_last |= bit(*offset);
        return end_extended_part();
    }

    // What follows the day in "15W", "5L" and "1#2".
    Problem read_day_suffix(int day) {
        if (!in_range(day)) {
            return Problem::out_of_range;
        }
        if (field_ == kDayOfMonth && take('w')) {
            cron_.weekdays_nearest |= bit(day);
        } else if (field_ == kDayOfWeek && take('l')) {
            cron_.last_weekdays |= bit(day % 7);
        } else if (field_ == kDayOfWeek && take('#')) {
            const int week = take_number(rest_).value_or(0);
            if (week < 1 || week > kMaxWeekNumber) {
                return Problem::bad_week_number;
            }
            cron_.nth_weekdays |= bit(7 * (week - 1) + day % 7);
        } else {
            return Problem::malformed;
        }
        return end_extended_part();
    }

    Problem end_extended_part() const {
        if (!at_part_end()) {
            return Problem::malformed;
        }
        return extended_ ? Problem::none : Problem::needs_extended;
    }

    const Field field_;
    const FieldRange& range_;
    const bool extended_;
    Cron& cron_;
    WideSteps* const wide_steps_;
    std::string_view rest_;
    std::string_view from_part_;
    Bits values_ = 0;
    bool uses_name_ = false;
};

constexpr bool is_day_field(Field field) { return field == kDayOfMonth || field == kDayOfWeek; }

constexpr bool is_just(std::string_view word, char c) { return word.size() == 1 && word[0] == c; }

Refusal read_fields(std::string_view text, bool extended, Cron& cron, WideSteps* wide_steps) {
    std::array<std::string_view, kFieldCount> words;
    int count = 0;
    for (auto word = take_word(text); !word.empty(); word = take_word(text), count++) {
        if (count < kFieldCount) {
            words[count] = word;
        }
    }
    if (count != kFieldCount && count != kFieldCount - 1) {
        return {count == 0 ? Problem::empty : Problem::field_count, kSecond, {}, count};
    }

    std::array<Bits, kFieldCount> values = {bit(0)};
    int unrestricted_day_fields = 0;
    for (int i = 0; i < count; i++) {
        const auto field = static_cast<Field>(i + kFieldCount - count);
        const std::string_view word = words[i];
        if (is_day_field(field) && (is_just(word, '*') || is_just(word, '?'))) {
            if (word[0] == '?' && !extended) {
                return {Problem::needs_extended, field, word, count};
            }
            unrestricted_day_fields++;
            continue;
        }
        FieldParser parser(field, extended, cron, wide_steps);
        if (const Problem problem = parser.read(word); problem != Problem::none) {
            return {problem, field, problem == Problem::empty_part ? word : parser.part(), count};
        }
        values[field] = parser.values();
    }

    cron.seconds = values[kSecond];
    cron.minutes = values[kMinute];
    cron.hours = values[kHour];
    cron.days = unrestricted_day_fields == 2 ? kAllDays : values[kDayOfMonth];
    cron.months = values[kMonth];
    cron.weekdays = (values[kDayOfWeek] | values[kDayOfWeek] >> 7) & kAllWeekdays;
    return {};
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
    parsed.refusal = read_fields(text, parsed.extended, parsed.cron, wide_steps);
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

}  // namespace recur::planner
