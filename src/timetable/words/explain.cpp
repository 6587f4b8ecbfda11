#include "timetable/words/explain.h"

#include "timetable/words/phrase.h"
#include "timetable/words/rewrite.h"

namespace recur::timetable {
namespace {

void say_what_field_takes(Text& out, const Parsed& parsed) {
    const Field field = parsed.refusal.field;
    out << "takes numbers from " << kFields[field].min << " to " << kFields[field].max;
    if (parsed.extended && field == kDayOfMonth) {
        out << ", L, L-n, nW or LW";
    } else if (parsed.extended && field == kMonth) {
        out << " or month names";
    } else if (parsed.extended && field == kDayOfWeek) {
        out << ", day names, nL or n#k";
    }
    out << ", not";
}

// The middle of: The minute field ... "part".
void say_fault_of_part(Text& out, const Parsed& parsed) {
    switch (parsed.refusal.problem) {
        case Problem::empty_part:
            out << "has an empty part in";
            break;
        case Problem::reversed_range:
            out << "has a reversed range,";
            break;
        case Problem::zero_step:
            out << "has a step of 0 in";
            break;
        case Problem::bad_day_offset:
            out << "takes L-n with n up to 30, not";
            break;
        case Problem::bad_week_number:
            out << "takes a number from 1 to 5 after #, not";
            break;
        default:
            say_what_field_takes(out, parsed);
    }
}

void say_rewrite(Text& out, std::string_view text, const Rewrite& rewritten) {
    out << (rewritten.wraps ? "For a range that wraps around, write \"" : "Write \"")
        << rewritten.cron.view() << '"';
    if (!rewritten.zone.empty()) {
        out << " and pass time_zone => '" << rewritten.zone.view() << '\'';
    }
    out << '.';
    if (rewritten.had_comment) {
        out << " Cron text cannot hold a comment.";
    }
    if (rewritten.renumbered) {
        out << " That takes your weekday 1 as Sunday, as Quartz does; here 1 is Monday.";
    }
    // The hint may look just like the input.
    if (!std::all_of(text.begin(), text.end(), is_ascii)) {
        out << " The text holds a character that is not ASCII, such as a no-break space.";
    }
}

// Whether five good fields are followed by a word that is no field, as in a line of a crontab.
bool has_trailing_words(std::string_view text, const Parsed& parsed) {
    std::string_view rest = text;
    for (int i = 0; i < kFieldCount - 1 + parsed.extended; i++) {
        take_word(rest);
    }
    const std::string_view fields = head(text, text.size() - rest.size());
    for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) {
        const bool is_name = leading_name(kDayOfWeek, word).value || same_word(word, "L");
        if (contains("/.~", word[0]) || (is_letter(word[0]) && !is_name)) {
            return parse(fields).ok();
        }
    }
    return false;
}

std::string_view general_advice(std::string_view text, const Parsed& parsed) {
    const Refusal& refusal = parsed.refusal;
    if (has_trailing_words(text, parsed)) {
        return "Leave out what follows the fields. The command is an argument of its own.";
    }
    if (refusal.problem == Problem::out_of_range && refusal.field <= kHour &&
        refusal.part == (refusal.field == kHour ? "24" : "60")) {
        return refusal.field == kHour ? "Midnight is hour 0, of the day that it begins."
                                      : "Minutes and seconds count from 0.";
    }
    switch (refusal.problem) {
        case Problem::too_long:
            return "Use ranges and steps in place of long lists.";
        case Problem::strict_macro:
        case Problem::unknown_macro:
            return same_word(refusal.part, "@reboot")
                       ? "A schedule fires at set times only. To run a job once, use recur.enqueue."
                       : "After \"extended\", the macros are @yearly, @annually, @monthly, "
                         "@weekly, @daily, @midnight and @hourly.";
        case Problem::bad_period:
            return "A period looks like \"extended every 90 minutes\".";
        case Problem::zero_step:
            return "Use a step of 1 or more.";
        case Problem::bad_day_offset:
        case Problem::bad_week_number:
            return "After \"extended\", L-1 is the day before the month's last, and 1#2 is its "
                   "second Monday.";
        case Problem::empty_part:
        case Problem::malformed:
            return "A field is a comma list of *, n, a-b, */s, a-b/s or n/s.";
        default:
            return refusal.field_count == kFieldCount + 1
                       ? "There is no year field. To begin at some date, give the schedule a "
                         "starts_at."
                   : refusal.field_count == kFieldCount
                       ? "Six fields are second, minute, hour, day of month, month and day of week."
                       : "The five fields are minute, hour, day of month, month and day of week. A "
                         "sixth, for seconds, goes first.";
    }
}

}  // namespace

Text explain(const Parsed& parsed) {
    const Refusal& refusal = parsed.refusal;
    Text out;
    switch (refusal.problem) {
        case Problem::too_long:
            return out << "The text is longer than " << static_cast<int>(kMaxCronBytes)
                       << " bytes.";
        case Problem::empty:
            return out << (parsed.extended ? "Nothing follows \"extended\"."
                                           : "The text is empty.");
        case Problem::field_count:
            return out << "It has " << refusal.field_count
                       << (refusal.field_count == 1 ? " field" : " fields") << ", not 5 or 6.";
        case Problem::strict_macro:
            return out << "Strict cron text takes five or six fields, not a macro such as \""
                       << refusal.part << "\".";
        case Problem::unknown_macro:
            return out << "There is no macro \"" << refusal.part << "\".";
        case Problem::bad_period:
            return out << "A period is from 1 to " << kMaxNumber
                       << " seconds, minutes or hours, not \"" << refusal.part << "\".";
        default:
            out << "The " << kFields[refusal.field].name << " field ";
            say_fault_of_part(out, parsed);
            return out << " \"" << refusal.part << "\".";
    }
}

Text advise(std::string_view text, const Parsed& parsed) {
    Text out;
    const auto rewritten = rewrite(text);
    const auto phrase = rule_of_phrase(text);
    // A fixed period of several days would count from 1970, and begin on a day that no one chose.
    if (phrase && (!rewritten || parse(rewritten->cron.view()).cron.period)) {
        out << "Write \"" << phrase->rule.view() << '"';
        out << (phrase->needs_start
                    ? ", and say when it begins: with starts_at, or with a line such "
                      "as DTSTART:20270108T090000 before it."
                    : ".");
    } else if (rewritten) {
        say_rewrite(out, text, *rewritten);
    } else {
        out << general_advice(text, parsed);
    }
    return out;
}

}  // namespace recur::timetable
