#include "pg/policy.h"

#include "pg/excerpt.h"
#include "timetable/text.h"

namespace recur::pg {

size_t checked_choice(const char* policy, std::string_view given, const Choices& choices) {
    for (size_t i = 0; i < choices.size(); i++) {
        if (timetable::same_word(timetable::trim(given), choices[i])) {
            return i;
        }
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid %s policy \"%s\"", policy, excerpt(given)),
            errhint("Use \"%s\", \"%s\" or \"%s\".", choices[0].data(), choices[1].data(),
                    choices[2].data()));
}

timetable::CatchUp checked_catch_up(std::string_view given) {
    return static_cast<timetable::CatchUp>(checked_choice("catch_up", given, kCatchUpChoices));
}

int checked_max_backfill(int max_backfill) {
    if (max_backfill < 1 || max_backfill > timetable::kMaxBackfill) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("max_backfill is out of range: %d", max_backfill),
                errhint("Use a number from 1 to %d.", timetable::kMaxBackfill));
    }
    return max_backfill;
}

}  // namespace recur::pg
