// Gets what users have built out of the way of an update script's statements. This is done around
// each statement, and not by the script, so that it also serves the released scripts.
#pragma once

#include "pg/postgres.h"

namespace recur::update {

// Renames a DBA's index that has the name of the table, view or index that `statement` creates.
void free_name_for(Node* statement);

// PostgreSQL adds no column with a default to a table whose row type some other table stores,
// because the stored values would lack it. They do, and no harm comes of that: the column reads as
// its default or as NULL there. So for one ALTER TABLE, what depends on the type points elsewhere.
struct HiddenUsers {
    Oid row_type;
    Oid stand_in;
};

std::optional<HiddenUsers> hide_users_of_row_type(Node* statement);
void show_again(const HiddenUsers& hidden);

// PostgreSQL refuses every UPDATE and DELETE of a table whose publication has a row filter or a
// column list that does not fit its key. The store's writes are not checked, so a DBA may have such
// a publication. This lets the one statement that is about to start through as well.
void overlook_publications(const PlannedStmt& statement);

}  // namespace recur::update
