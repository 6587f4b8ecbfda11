// The words that name a schedule's policies, taken in any letter case.
#pragma once

#include "pg/postgres.h"
#include "timetable/catch_up.h"

namespace recur::pg {

using Choices = std::array<std::string_view, 3>;

// In the order of timetable::CatchUp.
constexpr Choices kCatchUpChoices{"skip", "backfill", "coalesce"};

// Which of `choices` is spelt. Raises 22023 if none is.
size_t checked_choice(const char* policy, std::string_view given, const Choices& choices);

timetable::CatchUp checked_catch_up(std::string_view given);
int checked_max_backfill(int max_backfill);

}  // namespace recur::pg
