// How one of our tables looks in this database: where each column is, and what a write must check
// and index. Worked out once for each backend, and again after DDL.
#pragma once

#include "table/schema.h"

namespace recur::table {

struct BoundIndex {
    Oid oid;
    IndexInfo* info;
    bool is_compiled;                        // its predicate and expressions are, in `info`
    const Index* named_as;                   // ours of that name, if there is one
    bool is_checked;                         // its definition has been found to be that one's
    std::array<int8, INDEX_MAX_KEYS> slots;  // of its key columns, once checked
};

struct BoundCheck {
    const char* name;
    Expr* condition;
    ExprState* compiled;  // null if it must be compiled for each use
};

struct Binding {
    std::array<AttrNumber, kMostColumns> attributes;  // by slot
    bool is_identical;       // the table has our columns and no others, in the order of their slots
    bool runs_foreign_code;  // a write evaluates an expression that a DBA has added
    // Such an expression has accepted each row that is there, so it accepts an update that leaves
    // these attributes alone. Not so if it calls a user's function, or has not been validated.
    Bitmapset* foreign_inputs;
    bool may_refuse_any_update;
    BoundIndex* indexes;
    int index_count;
    BoundCheck* checks;
    int check_count;
};

// Valid until the transaction ends.
Binding& binding_of(Table table, Relation relation);

// Raises unless `bound` is defined as `wanted` says.
void check_index(const Binding& binding, BoundIndex& bound, Relation heap, Relation index,
                 const Index& wanted);

// As in Index::definition, or some other text if the index is not of a kind that we create.
const char* describe_index(Relation heap, Relation index);

[[noreturn]] void refuse_layout(const char* relation);

}  // namespace recur::table
