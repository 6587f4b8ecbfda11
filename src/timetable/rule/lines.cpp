#include "timetable/rule/lines.h"

#include "timetable/rule/grammar.h"

namespace recur::timetable {
namespace {

bool is_punctuation(char c) { return c == ';' || c == ',' || c == '=' || c == ':'; }

// Whether `rest`, which follows white space, begins a line other than `line`.
bool begins_line(std::string_view line, std::string_view rest) {
    const std::string_view word = leading_letters(rest);
    const std::string_view after = trim(tail(rest, word.size()));
    if (starts_with(after, ":") || starts_with(after, ";")) {
        return index_of(kPropertyNames, word).has_value();
    }
    // A rule without "RRULE:", after a date.
    const bool after_date =
        (starts_with(line, "DTSTART") || starts_with(line, "EXDATE")) && contains(line, ':');
    return after_date && starts_with(after, "=") && index_of(kPartNames, word);
}

}  // namespace

void unfold(std::string_view text, Text& lines) {
    size_t line_start = 0;
    text = trim(text);
    for (lines << take_word(text); !text.empty(); lines << take_word(text)) {
        const std::string_view rest = trim(text);
        const std::string_view gap = head(text, text.size() - rest.size());
        const size_t newline = gap.find_last_of("\r\n");
        const bool has_newline = newline != std::string_view::npos;
        const std::string_view line = tail(lines.view(), line_start);

        // A fold is a line break and one space, and stands for nothing.
        const bool joins = is_punctuation(line.back()) || is_punctuation(rest.front()) ||
                           (has_newline && newline + 2 == gap.size() && gap[0] != ' ');
        if (begins_line(line, rest) || (!joins && newline == gap.size() - 1)) {
            line_start = (lines << '\n').view().size();
        } else if (!joins) {
            lines << ' ';
        }
    }
}

}  // namespace recur::timetable
