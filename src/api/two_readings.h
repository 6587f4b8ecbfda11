// Timing that could be meant in two ways is refused, with the text for each. Only what a call
// brings anew is looked at, so a stored schedule and an unchanged deploy go on as they are.
#pragma once

#include "gates/store.h"

namespace recur::api {

// What a call says of when_closed.
enum class WhenClosedIs : uint8 {
    given,
    left_out,  // of a whole definition
    kept,      // by a call that changes only a part
};

// `wanted` has its timing in stored form, and `typed` is its text as the caller gave it.
void refuse_two_readings(gates::Store& store, const table::Row& wanted, const table::Row* existing,
                         std::string_view typed, WhenClosedIs when_closed);

}  // namespace recur::api
