// A user's table that a job works on, and its partitions or inheritance children.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Reads `name` as SQL would, or else letter for letter. Raises 22023, about `argument`, unless that
// is a permanent table, and 42501 unless the current user has all of `privileges` on it. It takes
// no lock.
Oid checked_table(const char* argument, const char* name, AclMode privileges);

// With its schema, and quoted where SQL needs that.
const char* qualified_table_name(Oid table);

// The column that `name` means, read in the same way. InvalidAttrNumber if there is none.
AttrNumber find_column(Oid table, const char* name);

// Of the tables that hold the rows: the table itself, and all below it.
struct Storage {
    int tables = 0;
    int indexed = 0;  // those with a B-tree that gives all their rows in the column's order
    int64 all_blocks = 0;
    int64 most_blocks = 0;  // in one of them
    Oid foreign_table = InvalidOid;
};

// Locks each in `mode`. Nothing if that would mean waiting and `may_wait` is false.
std::optional<Storage> storage_of(Oid table, const char* column, LOCKMODE mode, bool may_wait);

}  // namespace recur::pg
