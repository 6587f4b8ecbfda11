// The vocabulary of cron text: its fields, names, macros and units.
#pragma once

#include <array>
#include <optional>

#include "timetable/text.h"

namespace recur::timetable {

constexpr size_t kMaxCronBytes = 1024;
constexpr std::string_view kExtended = "extended";

// Larger numbers are read as this one plus one.
constexpr int kMaxNumber = 999'999'999;

enum Field { kSecond, kMinute, kHour, kDayOfMonth, kMonth, kDayOfWeek, kFieldCount };

struct FieldRange {
    std::string_view name;
    int min;
    int max;
    int cycle;  // how many different values: Sunday is both 0 and 7
};

inline constexpr std::array<FieldRange, kFieldCount> kFields = {{
    {"seconds", 0, 59, 60},
    {"minute", 0, 59, 60},
    {"hour", 0, 23, 24},
    {"day-of-month", 1, 31, 31},
    {"month", 1, 12, 12},
    {"day-of-week", 0, 7, 7},
}};

inline constexpr std::array<std::string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};

inline constexpr std::array<std::string_view, 7> kDayNames = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};

// The value whose name starts with `word`, of three letters or more.
constexpr std::optional<int> value_abbreviated(Field field, std::string_view word) {
    if (word.size() < 3 || (field != kMonth && field != kDayOfWeek)) {
        return std::nullopt;
    }
    for (int i = 0; i < kFields[field].cycle; i++) {
        if (starts_with(field == kMonth ? kMonthNames[i] : kDayNames[i], word)) {
            return kFields[field].min + i;
        }
    }
    return std::nullopt;
}

constexpr std::string_view full_name(Field field, int value) {
    return field == kMonth ? kMonthNames[value - 1] : kDayNames[value % 7];
}

struct Macro {
    std::string_view name;
    std::string_view fields;
};

inline constexpr std::array<Macro, 7> kMacros = {{
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
    {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
}};

constexpr const Macro* find_macro(std::string_view word) {
    for (const Macro& macro : kMacros) {
        if (same_word(word, macro.name)) {
            return &macro;
        }
    }
    return nullptr;
}

struct Unit {
    std::string_view plural;
    int seconds;

    constexpr std::string_view singular() const { return head(plural, plural.size() - 1); }
};

// In the order of their fields.
inline constexpr std::array<Unit, 3> kUnits = {{{"seconds", 1}, {"minutes", 60}, {"hours", 3600}}};

// Removes the digits at the start of `text` and returns their value.
constexpr std::optional<int> take_number(std::string_view& text) {
    if (text.empty() || !is_digit(text.front())) {
        return std::nullopt;
    }
    int64_t value = 0;
    for (; !text.empty() && is_digit(text.front()); text.remove_prefix(1)) {
        value = std::min<int64_t>(value * 10 + (text.front() - '0'), kMaxNumber + 1);
    }
    return static_cast<int>(value);
}

constexpr std::string_view leading_letters(std::string_view text) {
    size_t length = 0;
    while (length < text.size() && is_letter(text[length])) {
        length++;
    }
    return head(text, length);
}

struct Name {
    std::optional<int> value;
    size_t length;
};

// The month or day that `text` starts with. The "L" of "FRIL" is not part of it.
constexpr Name leading_name(Field field, std::string_view text) {
    std::string_view word = leading_letters(text);
    if (!word.empty() && to_lower(word.back()) == 'l' && !value_abbreviated(field, word)) {
        word.remove_suffix(1);
    }
    return {value_abbreviated(field, word), word.size()};
}

}  // namespace recur::timetable
