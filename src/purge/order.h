// What a purge has been asked to do: its payload, read and checked as the current user.
#pragma once

#include "pg/clock.h"

namespace recur::purge {

struct Order {
    Oid table;
    const char* table_name;  // as SQL, with its schema
    const char* column;      // as the catalog has it
    Oid column_type;         // date, timestamp or timestamptz; a domain's base type
    Interval* keep;
    Interval* stop_after;    // may be null
    const char* only_where;  // may be null; not to be used before checked_condition()
};

// Raises 22023 for a bad payload, and 42501 without SELECT and DELETE on the table. It takes no
// lock, so it leaves only_where alone.
Order read_order(Jsonb* payload);

// Raises unless only_where is one boolean expression over the table. Returns it as text that can
// stand between parentheses on lines of their own, and means the same under any search_path.
const char* checked_condition(const Order& order);

// The least value that is kept, as the integer behind the column's type. `zone` is that of a column
// which has none, and of the days in `keep`; null for the session's.
int64 cutoff_of(const Order& order, WallTime scheduled_for, const char* zone);

}  // namespace recur::purge
