// Trying something that may fail, and settings that last for one step.
#pragma once

#include "pg/postgres.h"

namespace recur::update {

enum class Keep : bool { no, yes };

// Runs `action` in a subtransaction. Returns null, or its error. A cancel is passed on.
template <typename Action>
ErrorData* try_out(Keep keep, Action action) {
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData* volatile error = nullptr;
    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(memory);
    PG_TRY();
    { action(); }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
    if (error == nullptr && keep == Keep::yes) {
        ReleaseCurrentSubTransaction();
    } else {
        RollbackAndReleaseCurrentSubTransaction();
    }
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
    if (error != nullptr && error->sqlerrcode == ERRCODE_QUERY_CANCELED) {
        ReThrowError(error);
    }
    return error;
}

struct Setting {
    const char* name;
    const char* value;  // null for the session's default
};

template <typename Action>
void with_settings(std::initializer_list<Setting> settings, Action action) {
    const int level = NewGUCNestLevel();
    for (const Setting& setting : settings) {
        set_config_option(setting.name, setting.value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE,
                          true, 0, false);
    }
    action();
    AtEOXact_GUC(true, level);
}

}  // namespace recur::update
