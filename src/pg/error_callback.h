// Adding to the errors that PostgreSQL raises during a call.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Returns what `action` does. `amend` runs, with `argument`, for each message that it raises.
template <typename Action>
auto with_error_callback(void (*amend)(void*), void* argument, Action action) {
    ErrorContextCallback callback{error_context_stack, amend, argument};
    error_context_stack = &callback;
    const auto result = action();
    error_context_stack = callback.previous;
    return result;
}

}  // namespace recur::pg
