// Tells the extension's tables, and their columns, indexes, constraints and triggers, from what
// others have added. Nothing here raises an error over a damaged table, which must stay repairable.
#pragma once

#include "table/schema.h"

namespace recur::hooks {

// table/schema.h lists the other parts.

struct OwnTrigger {
    const char* name;
    char mode;  // when it fires, as in pg_trigger.tgenabled
    std::optional<table::Table> only_on;

    [[nodiscard]] bool is_on(const table::Layout& layout) const {
        return !only_on || &table::layout_of(*only_on) == &layout;
    }
};

inline constexpr OwnTrigger kOwnTriggers[] = {
    {"guard", TRIGGER_FIRES_ALWAYS, std::nullopt},
    {"guard_replica", TRIGGER_FIRES_ON_REPLICA, std::nullopt},
    {"delete_errors", TRIGGER_FIRES_ON_ORIGIN, table::Table::jobs},
};

// Whether the extension made this table, sequence or view. Cheap for one outside its schema.
bool is_own_relation(Oid relation);

// Null unless this is one of the extension's tables, under its right name.
const table::Layout* own_table(Oid relation);

bool is_own_column(const table::Layout& layout, const char* name);

// What the index of this name should be. Null if the name is not one of ours.
const table::Index* own_index_named(const table::Layout& layout, const char* name);

// False for another index that has taken one of our names.
bool is_own_index(Oid index);

bool is_own_check(const table::Layout& layout, const char* name);

// Nothing if the name is not one of ours.
std::optional<char> own_trigger_mode(const table::Layout& layout, const char* name);

}  // namespace recur::hooks
