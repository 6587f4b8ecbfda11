// Catching an error, for code that has a use for it.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Runs `action` in a subtransaction, and returns what it raised or null. Its work is kept if it
// returns true.
template <typename Action>
ErrorData* try_and_keep_if(Action action) {
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData* volatile error = nullptr;
    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(memory);
    PG_TRY();
    {
        if (action()) {
            ReleaseCurrentSubTransaction();
        } else {
            RollbackAndReleaseCurrentSubTransaction();
        }
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
    return error;
}

template <typename Action>
ErrorData* any_error_of(Action action) {
    return try_and_keep_if([&] {
        action();
        return true;
    });
}

// An error that says nothing of the action, as a cancel or a lock's timeout, is passed on.
template <typename Action>
ErrorData* error_of(Action action) {
    ErrorData* error = any_error_of(action);
    if (error != nullptr &&
        (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
         error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)) {
        ReThrowError(error);
    }
    return error;
}

}  // namespace recur::pg
