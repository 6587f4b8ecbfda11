// The rule that a phrase in English means, for the hint when it is given as cron text.
//
//     every 2 weeks                 FREQ=WEEKLY;INTERVAL=2
//     every other Friday at 5pm     FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=17;BYMINUTE=0;BYSECOND=0
#pragma once

#include <optional>

#include "timetable/text.h"

namespace recur::timetable {

struct PhraseRule {
    Text rule;
    bool needs_start;
};

// Nothing if a word is not understood, or for "every day", which is plain cron.
std::optional<PhraseRule> rule_of_phrase(std::string_view text);

}  // namespace recur::timetable
