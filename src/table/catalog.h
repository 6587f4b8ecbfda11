// Where the extension's tables are in this database, and what a write to one must check and index.
// Worked out once for each backend and again after DDL.
#pragma once

#include "table/schema.h"

namespace recur::store::catalog {

// False if the extension is not installed. Otherwise it stays until the transaction ends.
bool lock_extension();

// Takes no lock and never raises. All are invalid if the extension is not installed.
std::array<Oid, kTableCount> table_oids_if_installed();

// These need lock_extension() first.
Oid table_oid(Table table);
Oid sequence_oid(const char* name);

struct IndexPlan {
    Oid oid;
    const char* name;
    IndexInfo* info;  // with its predicate and expressions compiled
};

struct CheckPlan {
    const char* name;
    ExprState* condition;
};

struct TablePlan {
    IndexPlan* indexes;
    int index_count;
    CheckPlan* checks;
    int check_count;
};

// Valid until the next call for the same table.
const TablePlan& plan_for(Table table, Relation relation);

}  // namespace recur::store::catalog
