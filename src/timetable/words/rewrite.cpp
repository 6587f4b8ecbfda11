#include "timetable/words/rewrite.h"

#include "timetable/cron/parse.h"

namespace recur::timetable {
namespace {

// In UTF-8, then in the single-byte encodings of western Europe.
constexpr std::pair<std::string_view, std::string_view> kPasteMarks[] = {
    {"\"", ""},      {"'", ""},       {"`", ""},       {"\\*", "*"},    {"\u00a0", " "},
    {"\u2002", " "}, {"\u2003", " "}, {"\u2007", " "}, {"\u2009", " "}, {"\u202f", " "},
    {"\u3000", " "}, {"\u200b", ""},  {"\ufeff", ""},  {"\u2018", ""},  {"\u2019", ""},
    {"\u201c", ""},  {"\u201d", ""},  {"\u2010", "-"}, {"\u2011", "-"}, {"\u2013", "-"},
    {"\u2014", "-"}, {"\u2212", "-"}, {"\u2217", "*"}, {"\uff0a", "*"}, {"\xa0", " "},
    {"\x91", ""},    {"\x92", ""},    {"\x93", ""},    {"\x94", ""},    {"\x96", "-"},
};

// A few words, which can be taken off either end.
class Words {
public:
    explicit Words(std::string_view text) {
        for (auto word = take_word(text); !word.empty() && end_ < kMost; word = take_word(text)) {
            words_[end_++] = word;
        }
        cut_short_ = end_ == kMost;
    }

    bool cut_short() const { return cut_short_; }
    int size() const { return end_ - begin_; }
    std::string_view operator[](int i) const {
        return i >= 0 && i < size() ? words_[begin_ + i] : "";
    }
    std::string_view back() const { return (*this)[size() - 1]; }
    void pop_front() { begin_++; }
    void pop_back() { end_--; }

    bool take(std::string_view keyword) {
        const bool found = same_word((*this)[0], keyword);
        begin_ += found;
        return found;
    }

private:
    static constexpr int kMost = 12;
    std::array<std::string_view, kMost> words_;
    int begin_ = 0;
    int end_ = 0;
    bool cut_short_;
};

// "9, 17" is one list, and "1,,2," has two parts.
Text with_tidy_commas(std::string_view text) {
    Text out;
    while (!text.empty()) {
        if (text.front() != ',') {
            out << text.front();
            text.remove_prefix(1);
            continue;
        }
        text = tail(text, text.find_first_not_of(','));
        const std::string_view next = trim(text);
        if (!next.empty() && (next[0] != '*' || text[0] == '*')) {
            out << ',';
            text = next;
        }
    }
    return out;
}

// Amazon's "cron(0 12 * * ? *)" and "rate(5 minutes)".
std::string_view without_wrapper(std::string_view text) {
    const bool wrapped =
        (starts_with(text, "cron(") || starts_with(text, "rate(")) && text.back() == ')';
    return wrapped ? tail(head(text, text.size() - 1), text.find('(') + 1) : text;
}

// "MON/2" is not one.
bool looks_like_zone(std::string_view word) {
    const std::string_view region = leading_letters(word);
    const std::string_view rest = tail(word, region.size());
    return same_word(word, "UTC") || same_word(word, "GMT") ||
           (!region.empty() && starts_with(rest, "/") && !leading_letters(tail(rest, 1)).empty());
}

void take_zone(Words& words, Text& zone) {
    if (starts_with(words[0], "CRON_TZ=") || starts_with(words[0], "TZ=")) {
        zone << tail(words[0], words[0].find('=') + 1);
        words.pop_front();
    } else if (looks_like_zone(words.back())) {
        zone << words.back();
        words.pop_back();
    }
}

std::string_view fields_of_macro(std::string_view word) {
    Text name;
    name << (starts_with(word, "@") ? "" : "@") << word;
    if (const Macro* macro = find_macro(name.view())) {
        return macro->fields;
    }
    if (same_word(word, "@minutely") || same_word(word, "@every_minute")) {
        return "* * * * *";
    }
    return same_word(word, "@secondly") || same_word(word, "@every_second") ? "* * * * * *" : "";
}

// For "s", "min", "hrs", "day" and the like; 0 for other words.
int seconds_in(std::string_view unit) {
    if (unit.size() > 2 && to_lower(unit.back()) == 's') {
        unit.remove_suffix(1);
    }
    for (const Unit& known :
         {kUnits[kSecond], kUnits[kMinute], kUnits[kHour], Unit{"hr", 3600}, Unit{"days", 86400}}) {
        if (!unit.empty() && starts_with(known.plural, unit)) {
            return known.seconds;
        }
    }
    return 0;
}

// The length of "30 seconds", "every hour" or "@every 1h30m"; 0 for other text.
int64_t period_of(Words words) {
    const bool every = words.take("every") || words.take("@every");
    if (every && words.size() == 1 && !is_digit(words[0][0])) {
        return seconds_in(words[0]);
    }
    int64_t period = 0;
    for (; words.size() > 0; words.pop_front()) {
        for (std::string_view rest = words[0]; !rest.empty();) {
            const auto count = take_number(rest);
            if (rest.empty() && words.size() > 1) {
                words.pop_front();
                rest = words[0];
            }
            const std::string_view unit = leading_letters(rest);
            if (!count || *count > kMaxNumber || seconds_in(unit) == 0) {
                return 0;
            }
            period += int64_t{*count} * seconds_in(unit);
            rest.remove_prefix(unit.size());
        }
    }
    return period;
}

void write_period(Text& out, int64_t period) {
    const Field field = period % 3600 == 0 ? kHour : period % 60 == 0 ? kMinute : kSecond;
    const int count =
        static_cast<int>(std::min<int64_t>(period / kUnits[field].seconds, kMaxNumber + 1));
    if (kFields[field].cycle % count != 0) {
        out << kExtended << " every " << count << ' ' << kUnits[field].plural;
        return;
    }
    out << (field == kHour ? "0 " : "");
    if (count == kFields[field].cycle) {
        out << '0';
    } else if (count == 1) {
        out << '*';
    } else {
        out << "*/" << count;
    }
    for (int later = field + 1; later < kFieldCount; later++) {
        out << " *";
    }
}

// Writes one field in strict form, as far as it can be.
class FieldWriter {
public:
    FieldWriter(Field field, bool quartz, Rewrite& result)
        : field_(field),
          from_one_(quartz && field == kDayOfWeek),
          result_(result),
          out_(result.cron) {}

    void write(std::string_view word) {
        if (word == "?") {
            out_ << (field_ == kDayOfMonth || field_ == kDayOfWeek ? '*' : '?');
            return;
        }
        for (size_t comma = 0; comma != std::string_view::npos; word = tail(word, comma + 1)) {
            comma = word.find(',');
            write_part(head(word, comma));
            out_ << (comma == std::string_view::npos ? "" : ",");
        }
    }

private:
    std::optional<int> take_value(std::string_view& text) const {
        if (const auto number = take_number(text)) {
            result_.renumbered |= from_one_;
            return from_one_ && *number <= 7 ? *number - 1 : *number;
        }
        const auto [value, length] = leading_name(field_, text);
        text.remove_prefix(length);
        return value;
    }

    void write_part(std::string_view part) {
        std::string_view rest = part;
        const auto first = take_value(rest);
        std::optional<int> last;
        if (starts_with(rest, "-")) {
            rest.remove_prefix(1);
            if (last = take_value(rest); !last) {
                out_ << part;
                return;
            }
        } else if (from_one_ && starts_with(rest, "/")) {
            last = 6;  // Quartz's week ends on Saturday
        }
        if (!first) {
            out_ << part;
        } else if (!last) {
            out_ << *first << rest;
        } else if (*first <= *last || *first > kFields[field_].max || *last < kFields[field_].min) {
            out_ << *first << '-' << *last << rest;
        } else if (field_ == kDayOfWeek && *last == 0) {
            out_ << *first << "-7" << rest;
        } else {
            result_.wraps |= is_digit(part[0]);
            write_wrapped(*first, *last, rest);
        }
    }

    // As two ranges, with the step counted along the whole run.
    void write_wrapped(int first, int last, std::string_view step_text) {
        const FieldRange& range = kFields[field_];
        std::string_view digits = tail(step_text, 1);
        const int step = std::max(1, take_number(digits).value_or(1));
        const int end = first + (range.max - first) / step * step;
        write_range(first, end, step_text);
        if (const int resume = end + step - range.cycle; resume <= last) {
            out_ << ',';
            write_range(resume, last, step_text);
        }
    }

    // A faulty step is passed on, so that the result is refused too.
    void write_range(int first, int last, std::string_view step_text) {
        out_ << first;
        if (last != first || !step_text.empty()) {
            out_ << '-' << last << step_text;
        }
    }

    const Field field_;
    const bool from_one_;
    Rewrite& result_;
    Text& out_;
};

bool names_zero(std::string_view field) {
    return starts_with(field, "0") || field.find(",0") != std::string_view::npos ||
           field.find("-0") != std::string_view::npos;
}

bool write_fields(Words words, Rewrite& result) {
    // Quartz and Amazon end with a year, want "?" in a day field, and count Sunday as 1.
    const bool marked = words[words.size() - 2] == "?" || words[words.size() - 4] == "?";
    const bool has_year = words.size() == 7 || (words.size() == 6 && marked);
    if (has_year) {
        if (words.back() != "*") {
            return false;
        }
        words.pop_back();
    }
    if (words.size() != 5 && words.size() != 6) {
        return false;
    }
    // Quartz has no weekday 0.
    const bool is_quartz =
        has_year ? marked : words.size() == 6 && words[3] == "?" && !names_zero(words[5]);
    for (int i = 0; i < words.size(); i++) {
        const auto field = static_cast<Field>(i + kFieldCount - words.size());
        result.cron << (i > 0 ? " " : "");
        FieldWriter(field, is_quartz, result).write(words[i]);
    }
    return true;
}

bool is_zone_character(char c) { return is_letter(c) || is_digit(c) || contains("/_+-", c); }

// Drops quotes, and replaces the spaces and dashes of word processors.
Text without_paste_marks(std::string_view text) {
    Text out;
    while (!text.empty()) {
        const auto* mark = std::find_if(std::begin(kPasteMarks), std::end(kPasteMarks),
                                        [=](const auto& m) { return starts_with(text, m.first); });
        const bool found = mark != std::end(kPasteMarks);
        out << (found ? mark->second : head(text, 1));
        text.remove_prefix(found ? mark->first.size() : 1);
    }
    return out;
}

// A comment starts with a word of its own, which the "#" of "1#2" is not.
std::string_view without_comment(std::string_view text) {
    std::string_view rest = text;
    for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) {
        if (starts_with(word, "#") || starts_with(word, "--") || starts_with(word, "//")) {
            // In "1 #2" the space may be the slip.
            const bool week_number = word.size() == 2 && is_digit(word[1]);
            return week_number ? text : head(text, word.data() - text.data());
        }
    }
    return text;
}

}  // namespace

std::optional<Rewrite> rewrite(std::string_view text) {
    if (text.size() > kMaxCronBytes) {
        return std::nullopt;
    }
    const std::string_view uncommented = without_comment(text);
    const Text tidy = with_tidy_commas(without_paste_marks(uncommented).view());
    Words words(without_wrapper(trim(tidy.view())));
    Rewrite result;
    result.had_comment = uncommented.size() < text.size();
    words.take(kExtended);
    take_zone(words, result.zone);
    words.take(kExtended);
    const std::string_view zone = result.zone.view();
    if (words.cut_short() || !std::all_of(zone.begin(), zone.end(), is_zone_character)) {
        return std::nullopt;
    }

    if (const int64_t period = period_of(words)) {
        write_period(result.cron, period);
    } else if (words.size() == 1) {
        result.cron << fields_of_macro(words[0]);
    } else if (!write_fields(words, result)) {
        return std::nullopt;
    }
    if (parse(result.cron.view()).refusal.problem == Problem::needs_extended) {
        result.cron = Text() << kExtended << ' ' << result.cron.view();
    }
    return parse(result.cron.view()).ok() ? std::optional(result) : std::nullopt;
}

std::optional<Rewrite> quartz_reading(std::string_view text) {
    const Words words(text);
    if (words[words.size() - 3] != "?") {
        return std::nullopt;
    }
    // A year field makes rewrite() count the weekdays as Quartz does.
    const auto quartz = rewrite((Text() << canonical(text).view() << " *").view());
    if (!quartz) {
        return std::nullopt;
    }
    const Cron ours = parse(text).cron;
    const Cron theirs = parse(quartz->cron.view()).cron;
    const bool agree = ours.weekdays == theirs.weekdays &&
                       ours.last_weekdays == theirs.last_weekdays &&
                       ours.nth_weekdays == theirs.nth_weekdays;
    return agree ? std::nullopt : quartz;
}

}  // namespace recur::timetable
