#include "timetable/words/phrase.h"

#include "timetable/rule/grammar.h"
#include "timetable/rule/parse.h"

namespace recur::timetable {
namespace {

constexpr std::array<std::string_view, 5> kFillers = {"extended", "every", "@every", "each", "and"};

std::string_view singular(std::string_view word) {
    return word.size() > 2 && to_lower(word.back()) == 's' ? head(word, word.size() - 1) : word;
}

class PhraseReader {
public:
    explicit PhraseReader(Rule& rule) : rule_(rule) {}

    bool read(std::string_view text) {
        for (auto word = take_word(text); !word.empty(); word = take_word(text)) {
            if (same_word(word, "at")) {
                return read_time(trim(text)) && finish();
            }
            if (!read_word(word.back() == ',' ? head(word, word.size() - 1) : word)) {
                return false;
            }
        }
        return finish();
    }

private:
    bool read_word(std::string_view word) {
        if (!word.empty() && is_digit(word[0])) {
            const int count = take_number(word).value_or(0);
            const bool abbreviated = same_word(word, "d") || same_word(word, "w");
            return set_interval(count) &&
                   (abbreviated ? set_frequency(same_word(word, "d") ? kDaily : kWeekly)
                                : word.empty() || read_unit(word));
        }
        if (same_word(word, "other")) {
            return set_interval(2);
        }
        if (same_word(singular(word), "weekday")) {
            rule_.weekdays |= between(1, 5);
            return true;
        }
        if (const auto day = value_abbreviated(kDayOfWeek, singular(word))) {
            rule_.weekdays |= bit(*day);
            return true;
        }
        return index_of(kFillers, word) || same_word(word, "on") || read_unit(word);
    }

    bool read_unit(std::string_view word) {
        word = tail(word, starts_with(word, "@"));
        if (same_word(word, "fortnight") || same_word(word, "fortnightly")) {
            return set_interval(2) && set_frequency(kWeekly);
        }
        auto frequency = index_of(kPeriodNames, singular(word));
        if (!frequency) {
            frequency = index_of(kFrequencyNames, word);
        }
        return frequency >= kDaily && set_frequency(static_cast<Frequency>(*frequency));
    }

    // A number after the unit, as in "every day 9", is something else.
    bool set_interval(int interval) {
        const bool first = rule_.interval == 1 && !has_unit_ && !rule_.weekdays;
        rule_.interval = interval;
        return first && interval >= 1 && interval <= kMaxNumber;
    }

    bool set_frequency(Frequency frequency) {
        rule_.frequency = frequency;
        const bool first = !has_unit_;
        has_unit_ = true;
        return first;
    }

    // "9", "9am", "9:30 pm", "17:30", "noon".
    bool read_time(std::string_view text) {
        text = same_word(text, "noon") ? "12" : same_word(text, "midnight") ? "0" : text;
        auto hour = take_number(text);
        std::optional<int> minute = 0;
        if (starts_with(text, ":")) {
            text.remove_prefix(1);
            minute = take_number(text);
        }
        text = trim(text);
        if (hour >= 1 && hour <= 12 && (same_word(text, "am") || same_word(text, "pm"))) {
            hour = *hour % 12 + (same_word(text, "pm") ? 12 : 0);
            text = "";
        }
        if (!hour || !minute || *hour > 23 || *minute > 59 || !text.empty()) {
            return false;
        }
        rule_.hours = bit(*hour);
        rule_.minutes = bit(*minute);
        rule_.seconds = bit(0);
        return true;
    }

    bool finish() {
        if (rule_.weekdays) {
            // "Every other weekday" and "every month on Monday" are not plain.
            const bool plain = has_unit_ ? rule_.frequency == kWeekly
                                         : rule_.interval == 1 || size_of(rule_.weekdays) == 1;
            rule_.frequency = kWeekly;
            return plain;
        }
        return has_unit_ && (rule_.frequency != kDaily || rule_.interval > 1 || rule_.hours);
    }

    Rule& rule_;
    bool has_unit_ = false;
};

}  // namespace

std::optional<PhraseRule> rule_of_phrase(std::string_view text) {
    text = trim(text);
    // Amazon's "rate(14 days)".
    if (starts_with(text, "rate(") && text.back() == ')') {
        text = tail(head(text, text.size() - 1), 5);
    }
    Rule rule;
    if (text.size() > kMaxCronBytes || !PhraseReader(rule).read(text)) {
        return std::nullopt;
    }
    PhraseRule result;
    result.rule << tail(canonical(rule).view(), kPropertyNames[kRuleLine].size() + 1);
    result.needs_start = !part_needing_start(rule).empty();
    return result;
}

}  // namespace recur::timetable
