// Small things to do with bytes, in the current memory context.
#pragma once

#include "pg/text.h"
#include "timetable/text.h"

namespace recur::http {

using timetable::same_word;
using timetable::starts_with;
using timetable::tail;
using timetable::trim;

// Up to the first of `ends`, or all of it.
inline std::string_view before(std::string_view text, const char* ends) {
    return {text.data(), std::min(text.find_first_of(ends), text.size())};
}

// Calls `visit` with each part that is not empty.
template <typename Visit>
void for_each_part(std::string_view text, const char* separators, Visit visit) {
    while (!text.empty()) {
        const std::string_view part = before(text, separators);
        if (!part.empty()) {
            visit(part);
        }
        text.remove_prefix(std::min(part.size() + 1, text.size()));
    }
}

inline bool is_control(char byte) { return static_cast<unsigned char>(byte) < ' ' || byte == 0x7f; }
inline bool is_printable(char byte) { return !is_control(byte) && !IS_HIGHBIT_SET(byte); }

template <typename Test>
bool all_are(std::string_view text, Test test) {
    return std::all_of(text.begin(), text.end(), test);
}

// The number that the first `count` characters spell, if they are all digits.
inline std::optional<int> leading_number(std::string_view text, size_t count, int base) {
    int number = 0;
    if (text.size() < count || count == 0) {
        return std::nullopt;
    }
    for (const char letter : std::string_view(text.data(), count)) {
        const size_t digit = std::string_view("0123456789abcdef", base)
                                 .find(static_cast<char>(pg_ascii_tolower(letter)));
        if (digit == std::string_view::npos) {
            return std::nullopt;
        }
        number = number * base + static_cast<int>(digit);
    }
    return number;
}

// The byte that a leading "%2F" stands for.
inline std::optional<int> leading_percent_escape(std::string_view text) {
    return starts_with(text, "%") ? leading_number(tail(text, 1), 2, 16) : std::nullopt;
}

inline const char* in_utf8(const char* text) {
    return pg_server_to_any(text, static_cast<int>(strlen(text)), PG_UTF8);
}

// Nothing unless it is base64, with or without its padding.
inline std::optional<std::string_view> from_base64(std::string_view text) {
    const std::string_view digits = before(text, "=");
    const std::string_view padding = tail(text, digits.size());
    const auto is_digit = [](char letter) {
        return letter == '+' || letter == '/' || (is_printable(letter) && isalnum(letter) != 0);
    };
    if (!all_are(digits, is_digit) || digits.size() % 4 == 1 || padding.size() > 2 ||
        !all_are(padding, [](char letter) { return letter == '='; })) {
        return std::nullopt;
    }
    const char* padded =
        psprintf("%s%.*s", pg::c_string(digits), static_cast<int>(-digits.size() % 4), "==");
    return pg::text_view(
        DirectFunctionCall2(binary_decode, pg::text_datum(padded), pg::text_datum("base64")));
}

}  // namespace recur::http
