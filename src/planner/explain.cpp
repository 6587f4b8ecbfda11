#include "planner/explain.h"

namespace recur::planner {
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

}  // namespace recur::planner
