// Trying something that may fail, and settings that last for one step.
#pragma once

#include "pg/subtransaction.h"

namespace recur::update {

enum class Keep : bool { no, yes };

// Runs `action` in a subtransaction. Returns null, or its error. A cancel is passed on.
template <typename Action>
ErrorData* try_out(Keep keep, Action action) {
    ErrorData* error = pg::try_and_keep_if([&] {
        action();
        return keep == Keep::yes;
    });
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
